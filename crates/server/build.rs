//! Puts the page where the binary embeds it from, building it if it is not prebuilt.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, exit},
};

const NODE_IS_MISSING: &str = "Runtower's page is built with Node.js, and `npm` is not on the PATH.
Install Node.js 20.19 or newer (https://nodejs.org, or your package manager's `nodejs` and `npm`) and build again.
To use a page that was built elsewhere, set RUNTOWER_WEB_DIST to its folder.";

fn main() {
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("web");
    println!("cargo::rerun-if-env-changed=RUNTOWER_WEB_DIST");
    let packaged = Some(PathBuf::from("web-dist")).filter(|folder| folder.is_dir());
    let result = match env::var_os("RUNTOWER_WEB_DIST").map(PathBuf::from).or(packaged) {
        Some(prebuilt) => {
            println!("cargo::rerun-if-changed={}", prebuilt.display());
            _ = fs::remove_dir_all(&output);
            copy(&prebuilt, &output)
                .map_err(|error| format!("cannot copy the page from {}: {error}", prebuilt.display()))
        }
        None => build(Path::new("../../web"), &output),
    };
    if let Err(message) = result {
        message.lines().for_each(|line| println!("cargo::error={line}"));
        exit(0);
    }
}

fn build(web: &Path, output: &Path) -> Result<(), String> {
    let inputs = ["src", "public", "index.html", "package-lock.json", "vite.config.ts"].map(|name| web.join(name));
    for input in inputs.iter().filter(|input| input.exists()) {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    let modified = |name| fs::metadata(web.join(name)).and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(web, &["ci", "--include=dev"])?;
    }
    npm(web, &["run", "build", "--", "--emptyOutDir", "--outDir", &output.to_string_lossy()])
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<(), String> {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let output = Command::new(program).args(arguments).current_dir(folder).output().map_err(|_| NODE_IS_MISSING)?;
    if output.status.success() {
        return Ok(());
    }
    let log = String::from_utf8_lossy(&output.stderr);
    Err(format!("`npm {}` failed. It needs Node.js 20.19 or newer.\n{log}", arguments[0]))
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.path().is_dir() { copy(&entry.path(), &target)? } else { _ = fs::copy(entry.path(), target)? }
    }
    Ok(())
}
