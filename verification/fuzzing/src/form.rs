//! What a target's inputs look like, and changes that keep them looking so. libFuzzer's own changes are to single
//! bytes, and most of those break an input too early to learn from.

use crate::{choices::Choices, seeds::split_records};
use fastrand::Rng;
use std::collections::HashMap;
use zerocopy::IntoBytes;

/// libFuzzer ignores a longer entry in a dictionary.
const TOKEN_BYTES: usize = 64;
const DICTIONARY_WORDS: usize = 512;
const EDGES: [u32; 10] = [0, 1, 2, 3, 4, 32, 0xffff, 1 << 16, i32::MAX as u32, u32::MAX];

/// The form of a target's inputs.
#[derive(Clone, Copy)]
pub enum Form {
    /// [`Choices`], of which any bytes make sense.
    Choices,
    /// A [run](Choices::run) of choices, then records.
    Script,
    /// A format in which bytes have fixed places.
    Bytes,
    /// The same, of 32-bit words.
    Words,
    /// Source text, with words that the seeds may lack.
    Text(&'static str),
}

/// Changes the inputs of one target.
pub struct Mutator {
    form: Form,
    seeds: Vec<Vec<u8>>,
    /// What inputs are commonly made of.
    pub dictionary: Vec<Vec<u8>>,
}

impl Mutator {
    pub fn new(form: Form, seeds: Vec<Vec<u8>>) -> Self {
        let mut counts = HashMap::<&[u8], usize>::new();
        let mut count = |token| *counts.entry(token).or_default() += 1;
        let mut most = DICTIONARY_WORDS;
        if let Form::Text(vocabulary) = form {
            vocabulary.split_whitespace().map(str::as_bytes).for_each(&mut count);
            seeds.iter().flat_map(|seed| tokens(seed)).map(<[u8]>::trim_ascii).for_each(count);
            most = usize::MAX;
        } else {
            seeds.iter().flat_map(|seed| seed.chunks_exact(4)).for_each(count);
        }
        let mut entries: Vec<_> = counts.into_iter().filter(|it| (1..=TOKEN_BYTES).contains(&it.0.len())).collect();
        entries.sort_by_key(|&(token, count)| (std::cmp::Reverse(count), token));
        let dictionary = entries.into_iter().take(most).map(|(token, _)| token.to_vec()).collect();
        Self { form, seeds, dictionary }
    }

    /// The input with one change, which `seed` decides.
    pub fn change(&self, input: &[u8], seed: u64) -> Vec<u8> {
        let (random, mut changed) = (&mut Rng::with_seed(seed), input.to_vec());
        let donor = random.choice(&self.seeds).map_or(input, Vec::as_slice);
        match self.form {
            Form::Script => return change_script(input, donor, random),
            Form::Text(_) if !input.is_empty() => return self.change_text(input, donor, random),
            Form::Words if input.len() >= 4 => self.change_word(changed.as_chunks_mut().0, random),
            Form::Bytes if !input.is_empty() => {
                // Headers are where a changed byte matters most.
                let reach = if random.u8(..4) == 0 { input.len().min(128) } else { input.len() };
                changed[random.usize(..reach)] ^= if random.bool() { random.u8(1..) } else { 1 << random.u8(..8) };
            }
            _ => change_choices(&mut changed, random),
        }
        changed
    }

    fn change_word(&self, words: &mut [[u8; 4]], random: &mut Rng) {
        let place = random.usize(..words.len());
        let near = words[(place + random.usize(..32)).saturating_sub(16).min(words.len() - 1)];
        let old = u32::from_le_bytes(words[place]);
        let new = match random.u8(..6) {
            0 => u32::from_le_bytes(near),
            1 => random.choice(&self.dictionary).map_or(0, |word| Choices(word).number(4) as u32),
            2 => EDGES[random.usize(..EDGES.len())],
            3 => old ^ 1 << random.u8(..32),
            _ => old.wrapping_add_signed(random.i32(-8..=8)),
        };
        words[place] = new.to_le_bytes();
    }

    fn change_text(&self, text: &[u8], donor: &[u8], random: &mut Rng) -> Vec<u8> {
        let way = random.u8(..10);
        let split = if way < 7 { tokens } else { statements };
        let (mut parts, donor) = (split(text), split(donor));
        let place = random.usize(..parts.len());
        let old = parts[place];
        let like_old = |part: &&[u8]| kinship(part, old);
        let own = best_of(4, random, &parts, like_old);
        let known: Vec<_> = (0..24).filter_map(|_| random.choice(&self.dictionary)).map(Vec::as_slice).collect();
        let known = [known.into_iter().max_by_key(like_old).unwrap_or_default(), b" "].concat();
        match way {
            0 | 1 => parts[place] = own,
            2..5 => parts[place] = &known,
            5 => parts.insert(place, &known),
            6 | 7 => _ = parts.remove(place),
            8 => parts.insert(random.usize(..parts.len()), old),
            _ => parts.insert(place, random.choice(donor).unwrap_or_default()),
        }
        parts.concat()
    }
}

fn best_of<T: Copy>(tries: usize, random: &mut Rng, all: &[T], score: impl Fn(&T) -> u8) -> T {
    (0..tries).map(|_| all[random.usize(..all.len())]).max_by_key(score).expect("there is a try")
}

/// A guess at how well one token can stand for another: numbers for numbers, and `vec3` for `ivec3` or `vec4`.
fn kinship(first: &[u8], second: &[u8]) -> u8 {
    let (first, second) = (first.trim_ascii(), second.trim_ascii());
    let class = |token: &[u8]| token.first().map(|byte| (byte.is_ascii_digit(), byte.is_ascii_punctuation()));
    let shared = first.windows(3).any(|part| second.windows(3).any(|other| part == other));
    if first == second { 0 } else { 1 + u8::from(class(first) == class(second)) + u8::from(shared) }
}

/// Words, numbers and single signs, each with the space after it.
fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.chunk_by(|before, after| after.is_ascii_whitespace() || (is_word(before) && is_word(after))).collect()
}

fn statements(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| b";\n".contains(byte)).collect()
}

/// Overwrites a few choices, or adds a few.
fn change_choices(choices: &mut Vec<u8>, random: &mut Rng) {
    let (start, count) = (random.usize(..=choices.len()), 1 << random.u8(..6));
    let end = if random.bool() { start } else { choices.len().min(start + count) };
    choices.splice(start..end, std::iter::repeat_with(|| random.u8(..)).take(count));
}

fn change_script(input: &[u8], donor: &[u8], random: &mut Rng) -> Vec<u8> {
    let [(mut choices, mut records), (_, donor)] = [input, donor].map(|input| {
        let mut input = Choices(input);
        (input.run().to_vec(), split_records(input.0))
    });
    let place = random.usize(..=records.len());
    match random.u8(..8) {
        0 if place < records.len() => _ = records.remove(place),
        1 => records.splice(place..place, random.choice(records.clone())).for_each(drop),
        2 => records.splice(place..place, random.choice(donor)).for_each(drop),
        _ => change_choices(&mut choices, random),
    }
    script(&choices, records.concat().as_bytes())
}

/// A run of choices, then the rest.
pub fn script(choices: &[u8], rest: &[u8]) -> Vec<u8> {
    let choices = &choices[..choices.len().min(u16::MAX.into())];
    [&(choices.len() as u16).to_le_bytes(), choices, rest].concat()
}
