//! Language versions and the `#version` directive.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Options, Result};

const DESKTOP_VERSIONS: [u16; 13] = [110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460];
const ES_VERSIONS: [u16; 4] = [100, 300, 310, 320];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Profile {
    Core,
    /// Also every version before 1.40, and 1.40 in a compatibility context.
    Compatibility,
    Es,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub number: u16,
    pub profile: Profile,
}

impl Version {
    /// The version of a shader that names none.
    pub fn implied(options: &Options) -> Self {
        match options.desktop_version {
            0 => Self { number: 100, profile: Profile::Es },
            _ => Self { number: 110, profile: Profile::Compatibility },
        }
    }

    /// `words` follow `#version`.
    pub fn parse(words: &[&str], options: &Options) -> Result<Self> {
        let number: u16 = words.first().and_then(|word| word.parse().ok()).unwrap_or(0);
        let profile = match (number, words.get(1..).unwrap_or_default()) {
            (100, []) | (300.., ["es"]) => Some(Profile::Es),
            (..140, []) => Some(Profile::Compatibility),
            (140, []) | (150.., ["compatibility"]) if options.compatibility => Some(Profile::Compatibility),
            (_, []) | (150.., ["core"]) => Some(Profile::Core),
            _ => None,
        };
        let supported = |profile: &Profile| match profile {
            Profile::Es => ES_VERSIONS.contains(&number) && number <= options.es_version,
            _ => DESKTOP_VERSIONS.contains(&number) && number <= options.desktop_version,
        };
        let profile = profile.filter(supported);
        profile
            .map(|profile| Self { number, profile })
            .ok_or_else(|| format!("version '{}' is not supported by this context", words.join(" ")))
    }

    pub fn is_es(self) -> bool {
        self.profile == Profile::Es
    }

    /// Whether this is at least the first version of its kind that is named; 0 stands for never.
    pub fn at_least(self, desktop: u16, es: u16) -> bool {
        let first = if self.is_es() { es } else { desktop };
        first != 0 && self.number >= first
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let es = if self.is_es() { " ES" } else { "" };
        write!(formatter, "GLSL{es} {}.{:02}", self.number / 100, self.number % 100)
    }
}
