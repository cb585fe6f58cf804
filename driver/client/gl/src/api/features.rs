//! Versions, profiles and extensions as one kind of set, so that every gate is one test: [`Features::meets`].

use super::extensions::{self, EXTENSIONS};

const WORDS: usize = (VERSIONS.len() + PROFILES + extensions::COUNT).div_ceil(64);
const PROFILES: usize = 3;

/// Which API a context speaks.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Api {
    /// OpenGL ES 2.0 and later.
    Es,
    Core,
    Compatibility,
}

/// A major and a minor number.
pub type Version = (u8, u8);

/// What a context has, or the alternatives of which a command or an enum needs any one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Features([u64; WORDS]);

impl Features {
    pub const NONE: Self = Self([0; WORDS]);

    const fn bit(index: usize) -> Self {
        let mut words = [0; WORDS];
        words[index / 64] = 1 << (index % 64);
        Self(words)
    }

    pub const fn extension(index: usize) -> Self {
        Self::bit(VERSIONS.len() + PROFILES + index)
    }

    #[inline]
    pub const fn or(mut self, other: Self) -> Self {
        let mut word = 0;
        while word < WORDS {
            self.0[word] |= other.0[word];
            word += 1;
        }
        self
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// Whether the two sets have anything in common.
    #[inline]
    pub const fn meets(&self, other: Self) -> bool {
        let (mut word, mut common) = (0, 0);
        while word < WORDS {
            common |= self.0[word] & other.0[word];
            word += 1;
        }
        common != 0
    }

    /// The profile, the version and every earlier one.
    pub fn of_version(api: Api, version: Version) -> Self {
        let profile = match api {
            Api::Es => Self::NONE,
            Api::Core => CORE,
            Api::Compatibility => COMPAT,
        };
        let included = |row: &VersionRow| row.es == (api == Api::Es) && row.version <= version;
        (0..VERSIONS.len()).filter(|&index| included(&VERSIONS[index])).map(Self::bit).fold(profile, Self::or)
    }

    /// Each feature that the registry has a name for.
    pub fn each_named() -> impl Iterator<Item = (&'static str, Self)> {
        let versions = VERSIONS.iter().enumerate().map(|(index, row)| (row.name, Self::bit(index)));
        let extensions = EXTENSIONS.iter().enumerate().map(|(index, row)| (row.name, Self::extension(index)));
        versions.chain([(mgpipe_registry::COMPATIBILITY, COMPAT)]).chain(extensions)
    }

    /// The registry's names for all that is in the set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::each_named().filter_map(move |(name, feature)| self.meets(feature).then_some(name))
    }

    pub fn extension_names(self) -> impl Iterator<Item = &'static str> {
        self.extension_indices().map(|index| EXTENSIONS[index].name)
    }

    /// The places of its extensions in [`EXTENSIONS`].
    pub fn extension_indices(self) -> impl Iterator<Item = usize> {
        let has = move |bit: usize| self.0[bit / 64] >> (bit % 64) & 1 != 0;
        (0..EXTENSIONS.len()).filter(move |index| has(VERSIONS.len() + PROFILES + index))
    }
}

struct VersionRow {
    name: &'static str,
    es: bool,
    version: Version,
}

macro_rules! versions {
    ($($es:literal $prefix:literal: $($name:ident $major:literal $minor:literal),*;)*) => {
        #[allow(non_camel_case_types, reason = "named after the constants that they number")]
        enum Index { $($($name,)*)* }

        const VERSIONS: &[VersionRow] = &[$($(
            VersionRow { name: concat!($prefix, $major, "_", $minor), es: $es, version: ($major, $minor) },
        )*)*];

        $($(pub const $name: Features = Features::bit(Index::$name as usize);)*)*
    };
}

versions! {
    false "GL_VERSION_":
        GL_1_0 1 0, GL_1_1 1 1, GL_1_2 1 2, GL_1_3 1 3, GL_1_4 1 4, GL_1_5 1 5, GL_2_0 2 0, GL_2_1 2 1,
        GL_3_0 3 0, GL_3_1 3 1, GL_3_2 3 2, GL_3_3 3 3,
        GL_4_0 4 0, GL_4_1 4 1, GL_4_2 4 2, GL_4_3 4 3, GL_4_4 4 4, GL_4_5 4 5, GL_4_6 4 6;
    true "GL_ES_VERSION_": ES_2_0 2 0, ES_3_0 3 0, ES_3_1 3 1, ES_3_2 3 2;
}

pub const CORE: Features = Features::bit(VERSIONS.len());
pub const COMPAT: Features = Features::bit(VERSIONS.len() + 1);
/// OpenGL ES 1.1. Such a context has the compatibility profile too, and lists only the extensions that name this.
pub const ES_1: Features = Features::bit(VERSIONS.len() + 2);
pub const DESKTOP: Features = GL_1_0;
pub const ES: Features = ES_2_0;
pub const ALL: Features = DESKTOP.or(ES);
/// Desktop GL of any version, or ES 3.0.
pub const NOT_ES_2: Features = DESKTOP.or(ES_3_0);
