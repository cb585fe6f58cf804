//! `mgpipe replay`.

use super::{Failure, Outcome, one_of};
use crate::host::LinuxHost;
use mgpipe_capture::{Ending, Reader};
use mgpipe_receiver::replay::{LastFrame, Picture, Replay as Run, Summary};
use mgpipe_shell::{BackendName, Choice, Settings};
use mgpipe_transport::Request;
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

    /// The GPU to draw with: its number in `mgpipe info`, or part of its name [MGPIPE_DEVICE]
    #[arg(long, value_name = "GPU")]
    device: Option<String>,

    /// Save the last frame to FILE, and those of later connections to names like `last.2.png`
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,

    #[command(flatten)]
    capture: Capture,
}

/// The capture that a command reads.
#[derive(clap::Args)]
pub struct Capture {
    /// Leave out the later connections, which are in CAPTURE.2 and so on
    #[arg(long)]
    only: bool,

    /// A file that `mgpipe run --capture` wrote
    capture: PathBuf,
}

impl Capture {
    /// The file of each connection, with its number.
    pub fn files(&self) -> Vec<(u32, PathBuf)> {
        let later = if self.only { Vec::new() } else { mgpipe_capture::later_files(&self.capture) };
        [(1, self.capture.clone())].into_iter().chain(later).collect()
    }
}

/// Goes through every one of `outcomes`, since one bad file must not hide the rest. The last failure is the command's.
pub fn despite_failures(outcomes: impl Iterator<Item = Outcome>) -> Outcome {
    let failures = outcomes.filter_map(Result::err);
    let last = failures.reduce(|earlier, later| {
        tracing::error!("{}", earlier.reason);
        later
    });
    last.map_or(Ok(()), Err)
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
        tracing::warn!(
            "{} is cut short after {records} records, as when its program is killed or its disk is full",
            capture.display()
        );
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
        let (files, mut has_picture) = (self.capture.files(), false);
        let replay = |(number, capture): &(u32, PathBuf)| {
            let reader = open(capture)?;
            let png = self.png.as_ref().map(|png| if has_picture { numbered(png, *number) } else { png.clone() });
            let wanted = png.map(|png| Ok::<_, Failure>(find_frame(capture, &png, &files)?.zip(Some(png))));
            let wanted = wanted.transpose()?.flatten();
            if self.png.is_some() && wanted.is_none() && files.len() == 1 {
                return Err(blame(capture, "it draws no frame"));
            }
            has_picture |= wanted.is_some();
            let label = if files.len() > 1 { format!("{}: ", capture.display()) } else { String::new() };
            self.replay(capture, reader, wanted, &label, settings.clone())
        };
        despite_failures(files.iter().map(replay))?;
        if self.png.is_some() && !has_picture { Err(blame(&files[0].1, "it draws no frame")) } else { Ok(()) }
    }

    /// Runs one connection on a server of its own.
    fn replay(
        &self,
        capture: &Path,
        reader: Reader<BufReader<File>>,
        wanted: Option<(LastFrame, PathBuf)>,
        label: &str,
        settings: Settings,
    ) -> Outcome {
        let (wanted, png) = wanted.unzip();
        let request = Request {
            backend: self.backend.or(settings.backend).map_or("", Choice::name).into(),
            device: self.device.clone().unwrap_or_default(),
            disabled: settings.disabled.clone(),
            ..Request::default()
        };
        let mut opened = mgpipe_shell::opener(LinuxHost::new(settings))(&request)?;
        opened.server.enter_thread().map_err(|fault| fault.to_string())?;

        let total = if io::stderr().is_terminal() { fs::metadata(capture).map_or(0, |file| file.len()) } else { 0 };
        let mut bar = Bar { total, shown: None };
        let outcome = Run::new(reader, &mut opened.server, wanted).run(move |position| bar.show(position));
        let (Summary { records, frames, refusals, first_refusal, picture }, ending) =
            outcome.map_err(|error| blame(capture, error))?;

        println!(
            "{label}replayed {records} records and {frames} frames on {} ({})",
            opened.backend,
            opened.server.device_name()
        );
        warn_if_cut(capture, ending, records);
        if let Some(path) = &png {
            let picture = picture.ok_or_else(|| blame(capture, "this device could not read its last frame"))?;
            let saved = encode(&picture).and_then(|file| fs::write(path, file));
            saved.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        first_refusal.map_or(Ok(()), |first| {
            Err(blame(capture, format_args!("this device refused {refusals} calls, first {first}")))
        })
    }
}

/// `last.png` as `last.2.png`.
fn numbered(png: &Path, number: u32) -> PathBuf {
    png.with_extension(number.to_string()).with_added_extension(png.extension().unwrap_or_default())
}

/// The frame to save to `png`, if `capture` draws one. Finding it takes a pass of its own.
fn find_frame(capture: &Path, png: &Path, files: &[(u32, PathBuf)]) -> Result<Option<LastFrame>, Failure> {
    let is_capture = |png: PathBuf| files.iter().any(|(_, file)| fs::canonicalize(file).is_ok_and(|file| file == png));
    if fs::canonicalize(png).is_ok_and(is_capture) {
        return Err(Failure::usage("--png would overwrite the capture"));
    }
    if !capture.is_file() {
        return Err(blame(capture, "--png reads the capture twice, so it must be a regular file"));
    }
    super::run::output_file(png)?;
    LastFrame::find(open(capture)?).map_err(|error| blame(capture, error))
}
