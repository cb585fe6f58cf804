//! The strings that `glGetString` gives.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ffi::CString;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::Request;
use super::versions::{es1_features, language_version};
use crate::api::extensions::EXTENSIONS;
use crate::connection::Device;
use crate::state::prelude::*;

pub struct Strings {
    pub renderer: &'static CString,
    pub version: &'static CString,
    pub language: &'static CString,
    /// What may follow `#version`.
    pub languages: Vec<&'static CString>,
    pub all_extensions: &'static CString,
    pub extensions: Vec<&'static CString>,
}

static EXTENSION_NAMES: LazyLock<Vec<CString>> =
    LazyLock::new(|| EXTENSIONS.iter().map(|extension| CString::new(extension.name).unwrap_or_default()).collect());

/// Programs keep these strings after their context has gone, so each distinct one lasts as long as the process.
fn intern(text: &str) -> &'static CString {
    static KEPT: Mutex<BTreeSet<&CString>> = Mutex::new(BTreeSet::new());
    let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    kept.get(&text).copied().unwrap_or_else(|| {
        let text = Box::leak(Box::new(text));
        kept.insert(text);
        text
    })
}

fn languages(api: Api, highest: u32) -> impl Iterator<Item = String> {
    let numbers =
        [460, 450, 440, 430, 420, 410, 400, 330, 150, 140, 130, 120, 110].into_iter().filter(move |&it| it <= highest);
    let profiles = move |number| match (number, api) {
        (..150, _) => &[""][..],
        (_, Api::Compatibility) => &[" core", " compatibility"],
        _ => &[" core"],
    };
    let desktop =
        numbers.flat_map(move |number| profiles(number).iter().map(move |profile| format!("{number}{profile}")));
    // The empty string stands for a shader that names no version.
    desktop.chain(["310 es", "300 es", "100", ""].map(String::from))
}

pub type LazyStrings = LazyCell<Strings, Box<dyn FnOnce() -> Strings>>;

impl Strings {
    pub fn when_asked(device: &Arc<Device>, request: Request, version: Version, features: Features) -> LazyStrings {
        let device = Arc::clone(device);
        LazyCell::new(Box::new(move || Self::new(&device, &request, version, features)))
    }

    fn new(device: &Device, &Request { api, is_es1, .. }: &Request, version: Version, features: Features) -> Self {
        let (prefix, language_prefix, profile) = match api {
            _ if is_es1 => ("OpenGL ES-CM ", "", ""),
            Api::Es => ("OpenGL ES ", "OpenGL ES GLSL ES ", ""),
            _ if version < (3, 2) => ("", "", ""),
            Api::Core => ("", "", " (Core Profile)"),
            Api::Compatibility => ("", "", " (Compatibility Profile)"),
        };
        let ((major, minor), language) = (if is_es1 { (1, 1) } else { version }, language_version(api, version));
        let listed = if is_es1 { es1_features(device) } else { features };
        Self {
            renderer: intern(&device.renderer),
            version: intern(&format!("{prefix}{major}.{minor}{profile} mgpipe {}", env!("CARGO_PKG_VERSION"))),
            language: intern(&format!("{language_prefix}{}.{:02}", language / 100, language % 100)),
            languages: languages(api, language).map(|text| intern(&text)).collect(),
            all_extensions: intern(&listed.extension_names().flat_map(|name| [name, " "]).collect::<String>()),
            extensions: listed.extension_indices().map(|index| &EXTENSION_NAMES[index]).collect(),
        }
    }
}
