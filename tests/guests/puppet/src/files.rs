//! Files, through the first mounted folder. Paths reach the host as written, with no libc to tidy them.

use std::cell::RefCell;

use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, NewTimestamp, OpenFlags, PathFlags};

use crate::steps::{Seen, text, why};

thread_local! {
    static KEPT: RefCell<Option<Descriptor>> = RefCell::default();
}

pub fn take(step: &serde_json::Value) -> Seen {
    let (path, to, follow) = (text(step, "path"), text(step, "to"), PathFlags::SYMLINK_FOLLOW);
    if step["do"] == "write_kept" {
        let file = KEPT.take().ok_or("nothing was kept")?;
        return file.write(b"written", 0).map(|_| "done".into()).map_err(why);
    }
    let (folder, _) = get_directories().into_iter().next().ok_or("no folder")?;
    let create = || folder.open_at(follow, path, OpenFlags::CREATE, DescriptorFlags::WRITE);
    let done = match text(step, "do") {
        "read" => {
            let file =
                folder.open_at(follow, path, OpenFlags::empty(), DescriptorFlags::READ).map_err(why)?;
            return String::from_utf8(file.read(4096, 0).map_err(why)?.0).map_err(why);
        }
        "write" => create().and_then(|file| file.write(b"written", 0)).map(drop),
        "inspect" => folder.stat_at(follow, path).map(drop),
        "keep" => create().map(|file| KEPT.set(Some(file))),
        "truncate" => folder.open_at(follow, path, OpenFlags::TRUNCATE, DescriptorFlags::WRITE).map(drop),
        "touch" => folder.set_times_at(follow, path, NewTimestamp::Now, NewTimestamp::Now),
        "remove" => folder.unlink_file_at(path),
        "make_folder" => folder.create_directory_at(path),
        "rename" => folder.rename_at(path, &folder, to),
        "symlink" => folder.symlink_at(path, to),
        "hard_link" => folder.link_at(PathFlags::empty(), path, &folder, to),
        other => panic!("there is no step `{other}`"),
    };
    done.map(|()| "done".into()).map_err(why)
}
