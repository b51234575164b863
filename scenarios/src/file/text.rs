//! Reads a scenario or a trace from disk.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;

/// A file's text, less a byte order mark.
pub(crate) fn read_text(path: &Path, max_bytes: u64) -> Result<String, Error> {
    let refuse = |why: String| Error::new(format!("{}: the file is {why}", path.display()));
    let too_large = || refuse(format!("larger than the limit of {} MiB", max_bytes >> 20));
    let file = File::open(path).map_err(Error::file(path))?;
    let length = file.metadata().map_err(Error::file(path))?.len();
    if length > max_bytes {
        return Err(too_large());
    }
    // A pipe tells no length, and has to be read.
    let mut bytes = Vec::with_capacity(length as usize);
    if file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(Error::file(path))? as u64 > max_bytes {
        return Err(too_large());
    }
    let mut text =
        String::from_utf8(bytes).map_err(|error| refuse(format!("not UTF-8 ({error}); save it as UTF-8")))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
