//! How the program must fail.

use std::process::Command;

/// With this status, and one error that has all these words.
pub fn assert_fails(mut command: Command, status: i32, words: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{command:?}: {message}");
    assert_eq!(message.lines().filter(|line| line.starts_with("error")).count(), 1, "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{command:?}: {message}");
}
