//! The window under X11 and Wayland, driven by a real keyboard and mouse on a display of its own,
//! and captures with RenderDoc.

#[expect(dead_code, reason = "the other tests use the rest")]
mod folder;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use folder::Folder;

/// Only a hang waits this long.
const PATIENCE: Duration = Duration::from_secs(25);
const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];

/// A process that ends with the test.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Unlike a kill, this lets a server remove its socket.
        if let Ok(None) = self.0.try_wait() {
            let _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
            let _ = self.0.wait();
        }
    }
}

/// A screen of 800 by 600 pixels.
struct Screen {
    _server: Process,
    display: String,
    folder: Folder,
}

impl Screen {
    fn new() -> Self {
        let folder = Folder::default();
        let mut server = Command::new("Xvfb");
        server
            .args(["-displayfd", "1", "-noreset", "-screen", "0", "800x600x24", "-fbdir"])
            .arg(folder.file(""));
        let mut server = Process(
            server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed"),
        );
        let number =
            BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { _server: server, display: format!(":{number}"), folder }
    }

    fn open(&self, option: &str, variables: &[(&str, &str)]) -> Process {
        let mut command = self.folder.command(&format!(
            "red.obj --view albedo --size 400x300 --watch --trace trace.json {option}"
        ));
        let log = File::create(self.folder.file("log")).unwrap();
        let program = Process(command.envs(variables.iter().copied()).stderr(log).spawn().unwrap());
        self.wait_for("the first frame", || self.frames() > 0);
        program
    }

    fn xdotool(&self, words: &str) {
        let status = Command::new("xdotool")
            .args(words.split_whitespace())
            .env("DISPLAY", &self.display)
            .status();
        assert!(status.expect("xdotool is installed").success(), "xdotool {words}");
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.file(name)).unwrap_or_default()
    }

    /// Frames of the scene that have been drawn.
    fn frames(&self) -> usize {
        self.text("trace.json").matches("\"frame ").count()
    }

    fn wait_for(&self, what: &str, mut is_so: impl FnMut() -> bool) {
        let start = Instant::now();
        while !is_so() {
            let log = self.text("log");
            assert!(
                start.elapsed() < PATIENCE && !log.contains("error"),
                "waiting for {what}:\n{log}"
            );
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    /// Xvfb keeps the screen as an XWD file.
    fn pixel(&self, [x, y]: [usize; 2]) -> [u8; 3] {
        let dump = std::fs::read(self.folder.file("Xvfb_screen0")).unwrap();
        let at = dump.len() - 4 * (800 * 600 - 800 * y - x);
        [dump[at + 2], dump[at + 1], dump[at]]
    }

    fn wait_to_see(&self, color: [u8; 3], pixel: [usize; 2]) {
        self.wait_for(&format!("{color:?} at {pixel:?}"), || self.pixel(pixel) == color);
    }

    /// Presses a key that saves a file, and waits for it.
    fn save(&self, key: &str, name: &str) {
        self.xdotool(&format!("key {key}"));
        self.wait_for(name, || self.folder.file(name).exists());
    }

    /// Moves about a window of `size` at the screen's corner, and checks that `render` gives the
    /// window's picture from the recorded path.
    fn fly_and_render(&self, size: &str) {
        self.xdotool(
            "key Tab key r mousemove 300 150 mousedown 1 mousemove 280 160 mouseup 1 click 5",
        );
        let frames = self.frames();
        self.xdotool("mousedown 3 mousemove 285 160 mouseup 3 keydown s");
        self.wait_for("flight", || self.frames() > frames + 3);
        self.xdotool("keyup s");
        self.save("F12", "farhaze-0001.png");
        self.save("r", "farhaze-0001.json");
        self.save("F12", "farhaze-0002.png");

        let path = self.folder.json("farhaze-0001.json");
        let path = path["frames"].as_array().unwrap();
        let (first, last) = (&path[0]["eye"], &path[path.len() - 1]["eye"]);
        assert!(
            (0..2).all(|axis| last[axis].as_f64() > first[axis].as_f64()),
            "from {first} to {last}"
        );
        let frames = path.len() - 1;
        self.folder.succeed(&format!("render red.obj --view albedo --size {size} --camera farhaze-0001.json --frames {frames}.. -o last.png"));
        assert!(self.folder.picture("last.png") == self.folder.picture("farhaze-0002.png"));
    }

    fn quit(&self, mut program: Process) {
        self.xdotool("key ctrl+q");
        self.wait_for("the end", || program.0.try_wait().unwrap().is_some());
        assert!(program.0.wait().unwrap().success(), "{}", self.text("log"));
    }
}

#[test]
fn x11() {
    let screen = Screen::new();
    let program = screen.open("--validate", &[("DISPLAY", &screen.display)]);
    let window = "search --name red.obj.-.Farhaze";
    screen.xdotool(&format!("{window} windowfocus --sync"));
    screen.fly_and_render("400x300");

    screen.xdotool(&format!(
        "{window} windowsize %1 1 1 windowunmap %1 windowsize %1 799 3 windowmap --sync %1"
    ));
    for side in (100..600).step_by(37) {
        screen.xdotool(&format!("{window} windowsize {} {side}", 700 - side));
    }
    screen.xdotool(&format!(
        "{window} windowsize --sync %1 800 600 windowfocus --sync %1 key Return"
    ));
    screen.wait_to_see(RED, [400, 500]);

    screen.folder.write("red.obj", "f 1 2 3\n");
    screen.wait_for("a warning", || screen.text("log").contains("warning: red.obj"));
    screen.folder.write_square("red.obj", "0 1 0");
    screen.wait_to_see(GREEN, [400, 500]);

    screen.xdotool("key f");
    screen.wait_for("frozen geometry to turn red", || screen.pixel([400, 500])[0] > 200);
    screen.xdotool("key f");

    // A double click near the square's top turns the camera up to it.
    screen.wait_to_see(GREEN, [400, 180]);
    screen.xdotool("mousemove 400 150 click --repeat 2 --delay 1 1");
    screen.wait_to_see([0; 3], [400, 180]);

    screen.wait_for("a still view to stop drawing", || {
        let frames = screen.frames();
        screen.xdotool("mousemove 700 20 sleep 0.4 mousemove 710 30 sleep 0.4");
        screen.frames() == frames
    });
    screen.quit(program);
}

#[test]
fn failing_swapchains_are_survived_and_a_lost_device_is_reported() {
    let screen = Screen::new();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "tests/faults/loader.rs", "-o"]);
    assert!(rustc.arg(screen.folder.file("libvulkan.so.1")).status().unwrap().success());
    // SAFETY: the system's loader is trusted.
    let _entry = unsafe { farhaze_vk_core::ash::Entry::load() }.unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let real = maps.split_whitespace().find(|word| word.contains("/libvulkan.so")).unwrap();
    let variables =
        [("DISPLAY", &*screen.display), ("LD_LIBRARY_PATH", "."), ("REAL_LOADER", real)];

    let program = screen.open("--validate", &variables);
    screen.xdotool("search --name red.obj.-.Farhaze windowfocus --sync key Tab");
    // Each change is one frame, so some are refused and must be presented again.
    for (color, text) in [(GREEN, "0 1 0"), (RED, "1 0 0")].repeat(2) {
        screen.folder.write_square("red.obj", text);
        screen.wait_to_see(color, [200, 150]);
        screen.xdotool("key h");
        screen.wait_for("the help", || screen.pixel([200, 150]) != color);
        screen.xdotool("key h");
        screen.wait_to_see(color, [200, 150]);
    }
    screen.quit(program);

    screen.folder.write("trace.json", "");
    let mut program = screen.open("", &variables);
    screen.folder.write("lost", "");
    screen.folder.write_square("red.obj", "0 1 0");
    let start = Instant::now();
    while program.0.try_wait().unwrap().is_none() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(30));
    }
    let window =
        (program.0.try_wait().unwrap().and_then(|status| status.code()), screen.text("log"));
    let render = screen.folder.command("render red.obj -o a.png").envs(variables).output().unwrap();
    for (status, log) in [window, (render.status.code(), String::from_utf8(render.stderr).unwrap())]
    {
        assert_eq!((status, log.matches("error: ").count()), (Some(1), 1), "{log}");
        assert!(log.contains("device was lost"), "{log}");
    }
}

/// Weston runs as a client of Xvfb, which passes it xdotool's input. Its kiosk shell gives the window
/// the whole screen and no decorations, whose growing memory pool can crash Weston 10's pixman renderer.
#[test]
fn wayland() {
    let screen = Screen::new();
    let mut weston = Command::new("weston");
    weston.args([
        "--backend=x11-backend.so",
        "--use-pixman",
        "--no-config",
        "--shell=kiosk-shell.so",
        "--width=800",
        "--height=600",
        "--socket=wayland",
    ]);
    weston.env("DISPLAY", &screen.display).env("XDG_RUNTIME_DIR", screen.folder.file(""));
    let _weston = Process(weston.stderr(Stdio::null()).spawn().expect("weston is installed"));
    screen.wait_for("weston", || screen.folder.file("wayland").exists());
    let program = screen.open("--validate", &[("WAYLAND_DISPLAY", "wayland")]);
    // As X's focus moves, Weston may take the keyboard from its client until the next click.
    screen.xdotool("search --class weston windowfocus --sync %1 mousemove 790 590 click 1");
    for corner in [[400, 120], [400, 500]] {
        screen.wait_to_see(RED, corner);
    }
    screen.fly_and_render("800x600");
    screen.quit(program);
}

#[test]
fn renderdoc_captures_name_passes_and_objects() {
    let screen = Screen::new();
    let assert_names = |capture: &str, names: &[&str]| {
        let mut convert = Command::new("renderdoccmd");
        convert
            .args(["convert", "-c", "xml", "-o", "capture.xml", "-f", capture])
            .current_dir(screen.folder.file(""));
        assert!(convert.output().expect("renderdoccmd is installed").status.success());
        let listing = screen.text("capture.xml");
        names.iter().for_each(|name| {
            assert!(listing.contains(&format!(">{name}<")), "{capture} has no {name}")
        });
    };
    screen
        .folder
        .succeed("render red.obj --size 32x32 --frames 0..2 -o ####.png --capture-frame 1");
    assert_names(
        "farhaze-frame-1_capture.rdc",
        &["octree/cull", "octree/draw", "app/compose", "octree/prototypes"],
    );

    let _program = screen.open("--capture-frame 0", &[("DISPLAY", &screen.display)]);
    screen.wait_for("the capture", || screen.text("log").contains("captured "));
    assert_names(
        screen.text("log").split("captured ").nth(1).unwrap().trim(),
        &["octree/draw", "window/paint"],
    );
}
