//! The `MGPIPE_*` variables that choose a server, and how to reach it. docs/running.md describes each.

use std::{ffi::OsString, fmt, path::PathBuf};
use tracing::level_filters::LevelFilter;

/// A setting that is one of a few names, in any letter case.
pub trait Choice: Copy + PartialEq + 'static {
    /// Every value, by name.
    const ALL: &[(&str, Self)];

    /// The value with this name. The error lists the names.
    fn parse(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        found.map(|&(_, value)| value).ok_or_else(|| {
            format!("expected one of {}", Self::ALL.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "))
        })
    }

    /// Its name.
    fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, value)| *value == self).map_or("", |(name, _)| name)
    }
}

/// A back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendName {
    Vulkan,
    Gles,
}

impl Choice for BackendName {
    /// In the order that they are tried when none is chosen.
    const ALL: &[(&str, Self)] = &[("vulkan", Self::Vulkan), ("gles", Self::Gles)];
}

impl fmt::Display for BackendName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// Where a program's own server runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    /// On the program's threads.
    #[default]
    Monolith,
    /// On a thread of its own.
    Inproc,
    /// In a process of its own.
    Spawn,
}

impl Choice for Topology {
    const ALL: &[(&str, Self)] = &[("monolith", Self::Monolith), ("inproc", Self::Inproc), ("spawn", Self::Spawn)];
}

impl Choice for bool {
    const ALL: &[(&str, Self)] = &[("on", true), ("off", false), ("1", true), ("0", false)];
}

impl Choice for LevelFilter {
    const ALL: &[(&str, Self)] = &[
        ("off", Self::OFF),
        ("error", Self::ERROR),
        ("warn", Self::WARN),
        ("info", Self::INFO),
        ("debug", Self::DEBUG),
        ("trace", Self::TRACE),
    ];
}

/// A variable whose value makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} is {value:?}: {reason}")]
pub struct BadSetting {
    name: &'static str,
    value: String,
    reason: String,
}

/// What the user has chosen. A variable that is empty counts as unset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// `MGPIPE_BACKEND`. With none, the first that works.
    pub backend: Option<BackendName>,
    /// `MGPIPE_DEVICE`: a GPU's number, its address or part of its name. The server reads it, since the GPUs are its own.
    pub device: Option<String>,
    /// `DRI_PRIME`, or what NVIDIA's `__NV_PRIME_RENDER_OFFLOAD` comes to in its terms.
    pub prime: Option<String>,
    /// No variable: the number of a node of the GPU that drives the program's display, as its window system says.
    pub display_gpu: Option<u64>,
    /// `MGPIPE_TOPOLOGY`.
    pub topology: Option<Topology>,
    /// `MGPIPE_CONNECT`: the address of a running server, which overrides the topology.
    pub connect: Option<String>,
    /// `MGPIPE_TOKEN_FILE`.
    pub token_file: Option<PathBuf>,
    /// `MGPIPE_STATS`.
    pub stats: Option<PathBuf>,
    /// `MGPIPE_CAPTURE`.
    pub capture: Option<PathBuf>,
    /// `MGPIPE_DISABLE`.
    pub disabled: String,
    /// `MGPIPE_LOG`.
    pub log: Option<LevelFilter>,
    /// `MGPIPE_CACHE`: a folder in place of the shell's own, or `off`.
    pub cache: Option<PathBuf>,
    /// `MGPIPE_SANDBOX`: whether a server in a process of its own is confined, as it is by default.
    pub sandbox: Option<bool>,
    /// `MGPIPE_RECOVER`: whether a server that is lost is replaced, as it is by default.
    pub recover: Option<bool>,
    /// `MGPIPE_SERVER`: the executable that `spawn` starts.
    pub server: Option<PathBuf>,
}

impl Settings {
    /// Reads the settings through `variable`, which looks up names such as `MGPIPE_BACKEND`.
    pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self, BadSetting> {
        fn choice<T: Choice>(
            name: &'static str,
            text: impl Fn(&str) -> Option<String>,
        ) -> Result<Option<T>, BadSetting> {
            text(name).map(|value| T::parse(&value).map_err(|reason| BadSetting { name, value, reason })).transpose()
        }
        let path = |name: &str| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let text =
            |name: &str| Some(variable(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty());
        Ok(Self {
            backend: choice("MGPIPE_BACKEND", text)?,
            device: text("MGPIPE_DEVICE"),
            prime: text("DRI_PRIME").or_else(|| (text("__NV_PRIME_RENDER_OFFLOAD")? == "1").then(|| "10de:*".into())),
            display_gpu: None,
            topology: choice("MGPIPE_TOPOLOGY", text)?,
            connect: text("MGPIPE_CONNECT"),
            token_file: path("MGPIPE_TOKEN_FILE"),
            stats: path("MGPIPE_STATS"),
            capture: path("MGPIPE_CAPTURE"),
            disabled: text("MGPIPE_DISABLE").unwrap_or_default(),
            log: choice("MGPIPE_LOG", text)?,
            cache: path("MGPIPE_CACHE"),
            sandbox: choice("MGPIPE_SANDBOX", text)?,
            recover: choice("MGPIPE_RECOVER", text)?,
            server: path("MGPIPE_SERVER"),
        })
    }

    /// The folder for caches: the user's choice, or else the shell's.
    pub fn cache_folder(&self, usual: impl FnOnce() -> Option<PathBuf>) -> Option<PathBuf> {
        match &self.cache {
            Some(choice) if choice.as_os_str().eq_ignore_ascii_case("off") => None,
            choice => choice.clone().or_else(usual),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Settings, BadSetting> {
        Settings::read(|name| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn ordinary_spellings_work() {
        let settings = read(&[("MGPIPE_BACKEND", " GLES\r\n"), ("MGPIPE_TOPOLOGY", ""), ("MGPIPE_STATS", "a b.json")]);
        let expected =
            Settings { backend: Some(BackendName::Gles), stats: Some("a b.json".into()), ..Settings::default() };
        assert_eq!(settings, Ok(expected));
    }

    #[test]
    fn a_bad_value_is_named_with_the_good_ones() {
        let error = read(&[("MGPIPE_TOPOLOGY", "mono\nlith")]).unwrap_err();
        assert_eq!(error.to_string(), r#"MGPIPE_TOPOLOGY is "mono\nlith": expected one of monolith, inproc, spawn"#);
    }

    #[test]
    fn the_cache_can_be_moved_or_turned_off() {
        let folder = |value| read(&[("MGPIPE_CACHE", value)]).unwrap().cache_folder(|| Some("usual".into()));
        assert_eq!([folder(""), folder("mine"), folder("Off")], [Some("usual".into()), Some("mine".into()), None]);
    }
}
