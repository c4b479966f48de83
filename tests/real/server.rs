//! Real programs: where they are installed, and a server that lives as long as its test.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Turns a server that never comes up into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// The program `name` of a conda-forge `package`, with a cleared environment.
pub fn program(package: &str, name: &str) -> Command {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("real").join(package.replace('=', "-"));
    test_programs::install(&prefix, &[package]).unwrap_or_else(|error| panic!("{error}"));
    let mut command = Command::new(prefix.join("bin").join(name));
    command.env_clear();
    command
}

/// A running server. Dropping it kills the process and removes its folder.
pub struct Server {
    child: Child,
    address: String,
    folder: TempDir,
}

impl Server {
    /// Runs `command` in a folder of its own, with `ADDRESS` in `arguments` replaced by a free loopback
    /// address, and waits until a GET of `ready_path` gives 200.
    pub fn start(command: &mut Command, arguments: &str, ready_path: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let folder = tempfile::tempdir().unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        command.args(arguments.replace("ADDRESS", &address).split_whitespace());
        command.current_dir(&folder).env("HOME", folder.path());
        let child =
            command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let mut server = Self { child, address, folder };
        let start = Instant::now();
        while !server.try_get(ready_path, &[]).is_ok_and(|answer| answer.get(9..12) == Some("200")) {
            if start.elapsed() > PATIENCE || server.child.try_wait().unwrap().is_some() {
                let log = fs::read_to_string(server.folder.path().join("log")).unwrap();
                panic!("{command:?} did not come up:\n{log}");
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The whole answer, head included, that a client outside the sandbox gets.
    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> String {
        self.try_get(path, headers).unwrap()
    }

    fn try_get(&self, path: &str, headers: &[(&str, &str)]) -> std::io::Result<String> {
        let mut stream = TcpStream::connect(&self.address)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        // HTTP/1.0, so that the body is not chunked and ends with the connection.
        stream.write_all(
            format!("GET {path} HTTP/1.0\r\nhost: {}\r\n{headers}\r\n", self.address).as_bytes(),
        )?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        Ok(String::from_utf8_lossy(&answer).into_owned())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Neither can fail in a way that matters: the process is ours, and may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
