//! The calls into shim/shim.cpp, and its calls back.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::NonNull;
use std::sync::{LazyLock, Mutex, PoisonError};

use glslang_sys::glslang_resource_t;

use super::built_ins::{self, Section};
use super::preprocess::Unit;
use super::resources::resources;
use super::token::{Kind, Place};
use super::version::{Profile, Version};
use super::waivers::{self, Diagnostic};
use super::{Translation, keywords};
use crate::{Limits, Result, Stage};

#[repr(C)]
struct Host {
    context: *mut c_void,
    edit_built_ins: unsafe extern "C" fn(*mut c_void, Section, c_int, *const c_char) -> *const c_char,
    diagnose:
        unsafe extern "C" fn(*mut c_void, bool, c_int, c_int, *const c_char, *const c_char, *const c_char) -> bool,
    log: unsafe extern "C" fn(*mut c_void, *const c_char) -> bool,
    deliver: unsafe extern "C" fn(*mut c_void, *const c_char, *const u32, usize),
}

/// The built-in symbols of one version.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Language(NonNull<c_void>);

// SAFETY: the symbols are read-only once built, and are never freed.
unsafe impl Send for Language {}

#[repr(C)]
struct RawUnit {
    language: Language,
    text: *const c_char,
}

unsafe extern "C" {
    fn mgpipe_glsl_language(host: *const Host, version: c_int, profile: c_uint, stages: c_uint) -> Option<Language>;
    fn mgpipe_glsl_translate(
        host: *const Host,
        stage: c_int,
        units: *const RawUnit,
        count: c_int,
        limits: *const glslang_resource_t,
    );
}

/// A unit as glslang reads it, with the place of each of its lines.
struct Text<'a> {
    unit: &'a Unit,
    text: CString,
    places: Vec<Place>,
}

impl<'a> Text<'a> {
    fn new(unit: &'a Unit) -> Self {
        let (mut text, mut places, mut open) = (String::new(), Vec::new(), false);
        for token in &unit.tokens {
            let directive = token.kind == Kind::Directive;
            if !open || directive || places.last() != Some(&token.place) {
                text.extend((!places.is_empty()).then_some('\n'));
                places.push(token.place);
            }
            text.extend([&token.text, " "]);
            open = !directive;
        }
        Self { unit, text: CString::new(text).unwrap_or_default(), places }
    }
}

/// What the callbacks work on.
struct Session<'a> {
    stage: Stage,
    /// The versions whose built-ins are still to be edited, last first. The last one stays.
    versions: Vec<Version>,
    texts: &'a [Text<'a>],
    built_ins: CString,
    log: String,
    /// Errors that wait for the link.
    deferred: String,
    delivered: Option<(String, Vec<u32>)>,
}

impl<'a> Session<'a> {
    fn new(stage: Stage, versions: &[Version], texts: &'a [Text<'a>]) -> Self {
        let versions = versions.iter().rev().copied().collect();
        Self {
            stage,
            versions,
            texts,
            built_ins: CString::default(),
            log: String::new(),
            deferred: String::new(),
            delivered: None,
        }
    }

    fn host(&mut self) -> Host {
        Host { context: std::ptr::from_mut(self).cast(), edit_built_ins, diagnose, log, deliver }
    }
}

/// # Safety
/// `context` is that of a [`Host`] whose session is alive and not otherwise borrowed, and each string is terminated.
unsafe fn enter<'a, const N: usize>(
    context: *mut c_void,
    strings: [*const c_char; N],
) -> (&'a mut Session<'a>, [&'a str; N]) {
    // SAFETY: the caller's promise.
    unsafe { (&mut *context.cast(), strings.map(|string| CStr::from_ptr(string).to_str().unwrap_or_default())) }
}

unsafe extern "C" fn edit_built_ins(
    context: *mut c_void,
    section: Section,
    stage: c_int,
    text: *const c_char,
) -> *const c_char {
    // SAFETY: the shim passes the host's context and a C string.
    let (session, [text]) = unsafe { enter(context, [text]) };
    // Each unit asks once for its limits, in order.
    let version = if section == Section::LIMITS { session.versions.pop() } else { session.versions.last().copied() };
    let edited = version.map(|version| built_ins::edit(text, version, section, Stage::ALL[stage as usize]));
    session.built_ins = CString::new(edited.unwrap_or_default()).unwrap_or_default();
    session.built_ins.as_ptr()
}

unsafe extern "C" fn diagnose(
    context: *mut c_void,
    error: bool,
    unit: c_int,
    line: c_int,
    reason: *const c_char,
    token: *const c_char,
    detail: *const c_char,
) -> bool {
    // SAFETY: the shim passes the host's context and C strings.
    let (session, [reason, token, detail]) = unsafe { enter(context, [reason, token, detail]) };
    let diagnostic = Diagnostic { error, reason, token, detail };
    let text = usize::try_from(unit).ok().and_then(|unit| session.texts.get(unit));
    if text.is_some_and(|text| waivers::is_deferred(&diagnostic, text.unit)) {
        session.deferred += &format!("ERROR: {diagnostic}\n");
        return false;
    }
    let stands = text.map_or(error, |text| waivers::is_error(&diagnostic, text.unit, session.stage));
    // Only the first error is certain: the parser is cut off there, and complains of that too.
    if stands && session.log.is_empty() {
        let place = text.and_then(|text| text.places.get((line as usize).wrapping_sub(1)).or(text.places.last()));
        session.log = place.copied().unwrap_or_default().error(diagnostic);
    }
    stands
}

unsafe extern "C" fn log(context: *mut c_void, text: *const c_char) -> bool {
    // SAFETY: the shim passes the host's context and a C string.
    let (session, [text]) = unsafe { enter(context, [text]) };
    session.log.extend(text.split_inclusive('\n').filter(|line| waivers::is_link_error(line)));
    !session.log.is_empty()
}

unsafe extern "C" fn deliver(context: *mut c_void, description: *const c_char, words: *const u32, count: usize) {
    // SAFETY: the shim passes the host's context and a C string.
    let (session, [description]) = unsafe { enter(context, [description]) };
    // SAFETY: the shim passes the contents of a vector, whose address may be null if it is empty.
    let words = if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(words, count) } };
    session.delivered = Some((description.to_owned(), words.to_vec()));
}

fn language(version: Version) -> Result<Language> {
    static LANGUAGES: LazyLock<Mutex<HashMap<Version, Language>>> = LazyLock::new(|| {
        // SAFETY: it has no preconditions. The call also makes the linker keep glslang.
        unsafe { glslang_sys::glslang_initialize_process() };
        Mutex::default()
    });
    let mut languages = LANGUAGES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&language) = languages.get(&version) {
        return Ok(language);
    }
    // glslang's EProfile.
    let profile = match version.profile {
        Profile::Es => 8,
        _ if version.number < 150 => 1,
        Profile::Core => 2,
        Profile::Compatibility => 4,
    };
    let mut session = Session::new(Stage::Vertex, &[version], &[]);
    // SAFETY: the session outlives the call, and the version has built-ins for these stages.
    let language = unsafe {
        mgpipe_glsl_language(&session.host(), version.number.into(), profile, version.stages().bits().into())
    };
    let language = language.ok_or(session.log)?;
    languages.insert(version, language);
    Ok(language)
}

/// Parses each unit as the version beside it, and links them into one stage.
pub fn translate(stage: Stage, units: &[Unit], versions: &[Version], limits: &Limits) -> Result<Translation> {
    let texts: Vec<_> = units.iter().map(Text::new).collect();
    let mut raw = Vec::new();
    for (text, &version) in texts.iter().zip(versions) {
        version.require(stage).map_err(|why| Place::default().error(why))?;
        raw.push(RawUnit { language: language(version)?, text: text.text.as_ptr() });
    }
    let mut session = Session::new(stage, versions, &texts);
    let limits = resources(limits);
    // SAFETY: all that is pointed to outlives the call, and each language has built-ins for the stage.
    unsafe { mgpipe_glsl_translate(&session.host(), stage as c_int, raw.as_ptr(), raw.len() as c_int, &limits) };
    let log = keywords::restore(&(session.log + &session.deferred));
    let Some((description, words)) = session.delivered else { return Err(log) };
    let interface = serde_json::from_str(&keywords::restore(&description));
    let interface = interface.map_err(|why| format!("the shader declares a type that is not supported: {why}"))?;
    // The generator logs what it could not translate.
    Ok(Translation { interface, words: if log.is_empty() { Ok(words) } else { Err(log) } })
}
