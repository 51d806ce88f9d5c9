//! Turns a module into SPIR-V, in a process of its own.
//!
//! LLVM 22's SPIR-V writer keeps a static table of labels by the addresses of functions, and never clears it. In one
//! process, a later module then now and then gets the labels of an earlier one.

use crate::Error;
use std::io::Write;
use std::process::{Command, Stdio};

pub fn write(bitcode: &[u8]) -> Result<Vec<u8>, Error> {
    let llc = std::env::var_os("POLYOPT_LLC").unwrap_or("llc-22".into());
    let run = || {
        let mut command = Command::new(&llc);
        // Strength reduction counts iterations in integers that SPIR-V lacks. The driver optimises for itself.
        command.args(["-disable-lsr", "-filetype=obj", "-o", "-"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        // It reads all of its input before it writes.
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(bitcode))?;
        child.wait_with_output()
    };
    let output = run().map_err(|error: std::io::Error| {
        let llc = llc.display();
        Error::Input(format!("cannot run {llc}: {error}\n  hint: install llvm-22, or name its llc in POLYOPT_LLC"))
    })?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Error::Bug(String::from_utf8_lossy(&output.stderr).into()))
    }
}
