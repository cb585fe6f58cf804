//! What crosses the wire has one layout in 32-bit and in 64-bit programs.
//!
//! A type that is sent as its bytes derives `IntoBytes`, which forbids padding, so alignment cannot move its fields.
//! That leaves fields whose own width differs.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::{fs, path::Path};

const FOLDERS: [&str; 5] =
    ["mgpipe-core", "driver/wire", "driver/support/capture", "platform-linux/remote", "platform-fuchsia-like"];
const UNFIXED: [&str; 8] = ["usize", "isize", "NonZeroUsize", "AtomicUsize", "c_long", "c_ulong", "size_t", "time_t"];

fn words(tokens: &[TokenTree]) -> Vec<String> {
    let inner = |token: &TokenTree| match token {
        TokenTree::Group(group) => words(&Vec::from_iter(group.stream())),
        other => vec![other.to_string()],
    };
    tokens.iter().flat_map(inner).collect()
}

/// Adds the words of each type in `code` that derives `IntoBytes`, from its name on.
fn sent_types(code: TokenStream, found: &mut Vec<Vec<String>>) {
    let tokens = Vec::from_iter(code);
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        let inside = words(&tokens[index..=index]);
        if group.delimiter() != Delimiter::Bracket || inside.first().is_none_or(|word| word != "derive") {
            sent_types(group.stream(), found);
        } else if inside.iter().any(|word| word == "IntoBytes") {
            let is_kind = |token: &&TokenTree| ["struct", "enum", "union"].contains(&&*token.to_string());
            let item: Vec<_> = tokens[index..].iter().skip_while(|token| !is_kind(token)).skip(1).cloned().collect();
            let ends = |token: &TokenTree| match token {
                TokenTree::Group(body) => body.delimiter() == Delimiter::Brace,
                other => other.to_string() == ";",
            };
            let mut item = words(item.split_inclusive(ends).next().unwrap());
            // The length of an array takes no room.
            while let Some(at) = item.windows(4).position(|four| four[0] == "const" && four[3] == "usize") {
                item.drain(at..at + 4);
            }
            found.push(item);
        }
    }
}

fn sent_types_under(path: &Path, found: &mut Vec<Vec<String>>) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| sent_types_under(&entry.unwrap().path(), found));
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        sent_types(fs::read_to_string(path).unwrap().parse().unwrap(), found);
    }
}

fn unfixed(types: &[Vec<String>]) -> Vec<&str> {
    let is_unfixed = |word: &String| UNFIXED.contains(&&**word);
    types.iter().filter(|words| words.iter().any(is_unfixed)).map(|words| &*words[0]).collect()
}

#[test]
fn no_field_that_is_sent_has_the_width_of_a_pointer() {
    let (root, mut types) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Vec::new());
    FOLDERS.iter().for_each(|folder| sent_types_under(&root.join(folder), &mut types));
    assert!(types.iter().any(|words| words[0] == "BlockHeader"), "the types were not found");
    assert_eq!(unfixed(&types), [""; 0]);
}

#[test]
fn such_a_field_is_seen() {
    let code = "mod inner { #[derive(IntoBytes)] #[repr(C)] pub struct Bad { lengths: [usize; 2] } }
        #[derive(zerocopy::IntoBytes)] struct Tuple(libc::c_long);
        #[derive(IntoBytes)] struct Good<const N: usize>([u8; N]);
        #[derive(Clone)] struct Private(usize);";
    let mut types = Vec::new();
    sent_types(code.parse().unwrap(), &mut types);
    assert_eq!(unfixed(&types), ["Bad", "Tuple"]);
}
