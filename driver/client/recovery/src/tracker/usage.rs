//! Which of its slots a program can read textures through, and write through.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use mgpipe_core::limits::TEXTURES;
use spirv::{Decoration, Op};

const HEADER_WORDS: usize = 5;
const TEXTURE_SET: u32 = 2;
const STORAGE_SET: u32 = 3;
const IMAGE_SET: u32 = 4;

#[derive(Default, Debug, PartialEq)]
pub struct Usage {
    pub textures: Vec<usize>,
    pub images: Vec<usize>,
    pub written_images: Vec<usize>,
    pub written_buffers: Vec<usize>,
}

/// The descriptor set of a variable, and the slots that it takes.
type Slots = (u32, Range<u32>);

/// Each slot that is declared, and each that is written, with its set.
#[derive(Default)]
struct Found {
    declared: BTreeSet<(u32, u32)>,
    written: BTreeSet<(u32, u32)>,
}

fn instructions(module: &[u8]) -> impl Iterator<Item = (Option<Op>, impl Fn(usize) -> u32, usize)> {
    let mut words = module.as_chunks::<4>().0.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let first = u32::from_le_bytes(*words.first()?);
        let (instruction, rest) = words.split_at_checked((first >> 16).max(1) as usize)?;
        words = rest;
        let operand = move |index: usize| instruction.get(1 + index).map_or(0, |&word| u32::from_le_bytes(word));
        Some((Op::from_u32(first & 0xffff), operand, instruction.len() - 1))
    })
}

impl Found {
    fn scan(&mut self, module: &[u8]) {
        let [mut sets, mut bindings, mut lengths]: [HashMap<u32, u32>; 3] = Default::default();
        // Every id that leads to a storage block or an image.
        let mut reaches: HashMap<u32, Slots> = HashMap::new();
        let each = |(set, slots): Slots| slots.map(move |slot| (set, slot));
        for (op, operand, count) in instructions(module) {
            let written = match op {
                Some(Op::Decorate) if operand(1) == Decoration::DescriptorSet as u32 => {
                    sets.insert(operand(0), operand(2));
                    continue;
                }
                Some(Op::Decorate) if operand(1) == Decoration::Binding as u32 => {
                    bindings.insert(operand(0), operand(2));
                    continue;
                }
                // A constant's value passes to the arrays of that length, and from them to their pointers.
                Some(Op::Constant) => {
                    lengths.insert(operand(1), operand(2));
                    continue;
                }
                Some(Op::TypeArray | Op::TypePointer) => {
                    let [inner, length] = [1, 2].map(|index| lengths.get(&operand(index)).copied().unwrap_or(1));
                    lengths.insert(
                        operand(0),
                        if op == Some(Op::TypeArray) { inner.saturating_mul(length) } else { length },
                    );
                    continue;
                }
                Some(Op::Variable) => {
                    if let Some((&set, &first)) = sets.get(&operand(1)).zip(bindings.get(&operand(1))) {
                        let end = first.saturating_add(lengths.get(&operand(0)).copied().unwrap_or(1));
                        let slots = (set, first..end.min(TEXTURES as u32));
                        self.declared.extend(each(slots.clone()));
                        reaches.extend(matches!(set, STORAGE_SET | IMAGE_SET).then_some((operand(1), slots)));
                    }
                    continue;
                }
                Some(Op::Function) if reaches.is_empty() => return,
                Some(Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::ImageTexelPointer | Op::Load) => {
                    // What is loaded from a block is a plain value.
                    let slots = reaches.get(&operand(2)).filter(|(set, _)| op != Some(Op::Load) || *set == IMAGE_SET);
                    let slots = slots.cloned();
                    reaches.extend(slots.map(|slots| (operand(1), slots)));
                    continue;
                }
                Some(Op::Store | Op::CopyMemory | Op::AtomicStore | Op::ImageWrite) => 0..1,
                Some(op) if (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32)) => 2..3,
                Some(Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT) => 2..3,
                // Whatever is handed on may be written there.
                Some(Op::FunctionCall) => 3..count,
                Some(Op::ExtInst) => 4..count,
                _ => continue,
            };
            self.written.extend(written.filter_map(|index| reaches.get(&operand(index)).cloned()).flat_map(each));
        }
    }
}

impl Usage {
    pub fn of(stage_bytes: [u32; 6], mut modules: &[u8]) -> Self {
        let mut found = Found::default();
        for bytes in stage_bytes {
            found.scan(modules.split_off(..bytes as usize).unwrap_or_default());
        }
        let of =
            |slots: &BTreeSet<(u32, u32)>, set| slots.iter().filter(|it| it.0 == set).map(|it| it.1 as usize).collect();
        Self {
            textures: of(&found.declared, TEXTURE_SET),
            images: of(&found.declared, IMAGE_SET),
            written_images: of(&found.written, IMAGE_SET),
            written_buffers: of(&found.written, STORAGE_SET),
        }
    }

    pub fn writes(&self) -> bool {
        !(self.written_images.is_empty() && self.written_buffers.is_empty())
    }
}
