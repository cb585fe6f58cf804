//! `mgpipe replay`.

use super::{Failure, Outcome, one_of};
use crate::host::LinuxHost;
use mgpipe_capture::{Ending, LastFrame, Picture, Reader, Replay as Run, Summary};
use mgpipe_link::Request;
use mgpipe_shell::{BackendName, Choice, Settings};
use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, BufReader, IsTerminal},
    path::{Path, PathBuf},
};

/// The width of the progress bar, in characters.
const BAR: u64 = 40;

/// Run a capture on a back end, with no program and no window
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mgpipe run --capture gears.cap -- es2gears_x11\n  mgpipe replay --png last.png gears.cap"
)]
pub struct Replay {
    /// What the capture runs on; by default Vulkan if there is a device, and otherwise GLES [MGPIPE_BACKEND]
    #[arg(long, value_parser = one_of::<BackendName>())]
    backend: Option<BackendName>,

    /// Save the last frame to FILE
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,

    /// A file that `mgpipe run --capture` wrote
    capture: PathBuf,
}

/// Says which capture something is wrong with.
pub fn blame(capture: &Path, problem: impl Display) -> Failure {
    format!("{}: {problem}", capture.display()).into()
}

pub fn open(capture: &Path) -> Result<Reader<BufReader<File>>, Failure> {
    let file = File::open(capture).map_err(|error| blame(capture, error))?;
    Reader::new(BufReader::new(file)).map_err(|error| blame(capture, error))
}

pub fn warn_if_cut(capture: &Path, ending: Ending, records: u64) {
    if ending == Ending::Cut {
        tracing::warn!("{} is cut short after {records} records, as when its program is killed", capture.display());
    }
}

/// A bar on the terminal, if there is one. It clears itself.
struct Bar {
    total: u64,
    shown: Option<u64>,
}

impl Bar {
    fn show(&mut self, position: u64) {
        let Some(percent) = (position.min(self.total) * 100).checked_div(self.total) else { return };
        if self.shown.replace(percent) != Some(percent) {
            eprint!("\r[{:width$}] {percent:3}%", "=".repeat((percent * BAR / 100) as usize), width = BAR as usize);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if self.shown.is_some() {
            eprint!("\r\x1b[K");
        }
    }
}

fn encode(Picture { size: [width, height], pixels }: &Picture) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, *width, *height);
    encoder.set_color(png::ColorType::Rgb);
    let colors: Vec<u8> = pixels.as_chunks().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&colors)?;
    writer.finish()?;
    Ok(file)
}

impl Replay {
    pub fn execute(self, settings: Settings) -> Outcome {
        let capture = &*self.capture;
        let (reader, wanted) = (open(capture)?, self.find_frame()?);
        let request = Request {
            backend: self.backend.or(settings.backend).map_or("", Choice::name).into(),
            disabled: settings.disabled.clone(),
            ..Request::default()
        };
        let mut opened = mgpipe_shell::opener(LinuxHost::new(settings, None))(&request)?;
        opened.server.enter_thread().map_err(|fault| fault.to_string())?;

        let total = if io::stderr().is_terminal() { fs::metadata(capture).map_or(0, |file| file.len()) } else { 0 };
        let mut bar = Bar { total, shown: None };
        let outcome = Run::new(reader, &mut opened.server, wanted).run(move |position| bar.show(position));
        let (Summary { records, frames, refusals, first_refusal, picture }, ending) =
            outcome.map_err(|error| blame(capture, error))?;

        println!(
            "replayed {records} records and {frames} frames on {} ({})",
            opened.backend,
            opened.server.device_name()
        );
        warn_if_cut(capture, ending, records);
        if let Some(path) = &self.png {
            let picture = picture.ok_or_else(|| blame(capture, "this device could not read its last frame"))?;
            let saved = encode(&picture).and_then(|file| fs::write(path, file));
            saved.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        first_refusal.map_or(Ok(()), |first| {
            Err(blame(capture, format_args!("this device refused {refusals} calls, first {first}")))
        })
    }

    /// The frame to save, if one is wanted. Finding it takes a pass of its own.
    fn find_frame(&self) -> Result<Option<LastFrame>, Failure> {
        let (capture, Some(png)) = (&*self.capture, &self.png) else { return Ok(None) };
        if fs::canonicalize(png).is_ok_and(|png| fs::canonicalize(capture).is_ok_and(|capture| capture == png)) {
            return Err(Failure::usage("--png would overwrite the capture"));
        }
        if !capture.is_file() {
            return Err(blame(capture, "--png reads the capture twice, so it must be a regular file"));
        }
        super::run::output_file(png)?;
        let frame = LastFrame::find(open(capture)?).map_err(|error| blame(capture, error))?;
        frame.map(Some).ok_or_else(|| blame(capture, "it draws no frame"))
    }
}
