//! What a shell tells a back end as it opens it.

use crate::Blob;
use std::{fmt, path::PathBuf};

/// How to open a back end.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What to pretend that the device lacks.
    pub disabled: Disabled,
    /// A folder for this peer's compiled shaders and pipelines, if they may be kept.
    pub cache_folder: Option<PathBuf>,
    /// Memory like that which clients share. Imports are offered only if the device takes this.
    pub trial_blob: Option<Blob>,
}

/// The names in `MGPIPE_DISABLE`: extensions and features to hide, so that their fallbacks run.
///
/// Letter case does not matter, and commas or white space part the names. `all` hides everything optional.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disabled(Vec<String>);

impl Disabled {
    /// Reads a list of names.
    pub fn parse(list: &str) -> Self {
        let names = list.split(|letter: char| letter == ',' || letter.is_whitespace());
        Self(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    /// Whether the optional extension or feature `name` is hidden.
    pub fn hides(&self, name: &str) -> bool {
        self.names(name) || self.names("all")
    }

    /// Whether `name` itself is listed. For what `all` must spare, since no GL version works without it.
    pub fn names(&self, name: &str) -> bool {
        self.0.iter().any(|listed| listed.eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Disabled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join(","))
    }
}
