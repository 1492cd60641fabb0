//! Turns keys and the mouse into actions.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use winit::event::{ElementState, KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, KeyCode, ModifiersState, NamedKey, PhysicalKey};

const DOUBLE_CLICK_TIME: Duration = Duration::from_millis(500);
const DOUBLE_CLICK_PIXELS: f64 = 6.0;
const PIXELS_IN_A_NOTCH: f64 = 50.0;
const SHIFT_BOOST: f64 = 5.0;

/// What the help shows: each control and what it does.
pub const CONTROLS: &[(&str, &str)] = &[
    ("left drag", "orbit"),
    ("middle drag", "pan (or Shift + left drag)"),
    ("right drag", "look around"),
    ("wheel", "zoom; when flying or walking, speed"),
    ("double click", "orbit around that point"),
    ("W A S D", "fly (or the arrows); Shift is faster"),
    ("Q E", "down, up"),
    ("G", "walk on the ground, or fly again"),
    ("Enter", "frame everything"),
    ("Space", "play or pause the animation"),
    ("R", "record a camera path, or stop and save it"),
    ("P", "replay it"),
    ("V L M", "next view, level of detail, merge"),
    ("C", "compare two modes"),
    ("F", "freeze culling, to fly out and see it"),
    ("Tab", "panel"),
    ("F11", "full screen"),
    ("F12", "screenshot"),
    ("H", "this help"),
    ("Ctrl + Q", "quit"),
];

/// Keys that move right, up and forward. They go by place, so that they suit every layout.
const MOVES: [(KeyCode, usize, f64); 10] = [
    (KeyCode::KeyD, 0, 1.0),
    (KeyCode::KeyA, 0, -1.0),
    (KeyCode::KeyE, 1, 1.0),
    (KeyCode::KeyQ, 1, -1.0),
    (KeyCode::KeyW, 2, 1.0),
    (KeyCode::KeyS, 2, -1.0),
    (KeyCode::ArrowRight, 0, 1.0),
    (KeyCode::ArrowLeft, 0, -1.0),
    (KeyCode::ArrowUp, 2, 1.0),
    (KeyCode::ArrowDown, 2, -1.0),
];

/// Positions and drags are in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Orbit([f64; 2]),
    Pan([f64; 2]),
    Look([f64; 2]),
    Wheel(f64),
    Recentre([f64; 2]),
    /// A key that moves was pressed: [`Input::travel`] says where to.
    Move,
    Walk,
    FrameAll,
    Play,
    Record,
    Replay,
    NextView,
    NextLod,
    NextMerge,
    Compare,
    Freeze,
    Panel,
    FullScreen,
    Screenshot,
    Help,
    Escape,
    Quit,
}

#[derive(Default)]
pub struct Input {
    pub pointer: [f64; 2],
    modifiers: ModifiersState,
    dragging: Option<MouseButton>,
    last_click: Option<(Instant, [f64; 2])>,
    held: HashSet<KeyCode>,
    /// Pressed since the last frame: on a slow device a tap can fall between two frames.
    tapped: HashSet<KeyCode>,
}

impl Input {
    /// The panel has first claim on presses: `panel_has_pointer` and `panel_has_keys` say if it
    /// takes them.
    pub fn handle(
        &mut self,
        event: &WindowEvent,
        panel_has_pointer: bool,
        panel_has_keys: bool,
    ) -> Option<Action> {
        match event {
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } => {
                return self.key(event, panel_has_keys);
            }
            WindowEvent::CursorMoved { position, .. } => {
                return self.moved([position.x, position.y]);
            }
            WindowEvent::MouseInput { state: ElementState::Pressed, button, .. }
                if !panel_has_pointer =>
            {
                return self.press(*button);
            }
            WindowEvent::MouseInput { state: ElementState::Released, button, .. } => {
                _ = self.dragging.take_if(|held| held == button)
            }
            WindowEvent::MouseWheel { delta, .. } if !panel_has_pointer => {
                return Some(Action::Wheel(match delta {
                    MouseScrollDelta::LineDelta(_, lines) => f64::from(*lines),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / PIXELS_IN_A_NOTCH,
                }));
            }
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::Focused(false) => {
                *self = Self { pointer: self.pointer, ..Self::default() }
            }
            _ => {}
        }
        None
    }

    /// How hard the keys have pushed right, up and forward since the last call, if at all.
    pub fn travel(&mut self) -> Option<[f64; 3]> {
        let mut push = None;
        let boost = if self.modifiers.shift_key() { SHIFT_BOOST } else { 1.0 };
        for (key, axis, sign) in MOVES {
            if self.tapped.remove(&key) || self.held.contains(&key) {
                push.get_or_insert([0.0; 3])[axis] += sign * boost;
            }
        }
        push
    }

    fn key(&mut self, event: &KeyEvent, panel_has_keys: bool) -> Option<Action> {
        let PhysicalKey::Code(code) = event.physical_key else { return None };
        if !event.state.is_pressed() {
            self.held.remove(&code);
            return None;
        }
        if event.repeat || panel_has_keys || self.modifiers.alt_key() {
            return None;
        }
        // Letters go by what they type, unless the layout has no Latin ones.
        let is = |letter: &str, place| match event
            .logical_key
            .to_text()
            .filter(|text| text.is_ascii())
        {
            Some(text) => text.eq_ignore_ascii_case(letter),
            None => code == place,
        };
        if self.modifiers.control_key() || self.modifiers.super_key() {
            return is("q", KeyCode::KeyQ).then_some(Action::Quit);
        }
        if MOVES.iter().any(|(key, ..)| *key == code) {
            self.held.insert(code);
            self.tapped.insert(code);
            return Some(Action::Move);
        }
        let letters = [
            ("g", KeyCode::KeyG, Action::Walk),
            ("r", KeyCode::KeyR, Action::Record),
            ("p", KeyCode::KeyP, Action::Replay),
            ("v", KeyCode::KeyV, Action::NextView),
            ("l", KeyCode::KeyL, Action::NextLod),
            ("m", KeyCode::KeyM, Action::NextMerge),
            ("c", KeyCode::KeyC, Action::Compare),
            ("f", KeyCode::KeyF, Action::Freeze),
            ("h", KeyCode::KeyH, Action::Help),
        ];
        match event.logical_key {
            Key::Named(NamedKey::Enter) => Some(Action::FrameAll),
            Key::Named(NamedKey::Space) => Some(Action::Play),
            Key::Named(NamedKey::Tab) => Some(Action::Panel),
            Key::Named(NamedKey::F1) => Some(Action::Help),
            Key::Named(NamedKey::F11) => Some(Action::FullScreen),
            Key::Named(NamedKey::F12) => Some(Action::Screenshot),
            Key::Named(NamedKey::Escape) => Some(Action::Escape),
            _ => letters
                .into_iter()
                .find(|(letter, place, _)| is(letter, *place))
                .map(|(.., action)| action),
        }
    }

    fn moved(&mut self, to: [f64; 2]) -> Option<Action> {
        let from = std::mem::replace(&mut self.pointer, to);
        let drag = [to[0] - from[0], to[1] - from[1]];
        self.last_click
            .take_if(|(_, at)| (to[0] - at[0]).hypot(to[1] - at[1]) > DOUBLE_CLICK_PIXELS);
        match self.dragging? {
            MouseButton::Left if !self.modifiers.shift_key() => Some(Action::Orbit(drag)),
            MouseButton::Left | MouseButton::Middle => Some(Action::Pan(drag)),
            MouseButton::Right => Some(Action::Look(drag)),
            _ => None,
        }
    }

    fn press(&mut self, button: MouseButton) -> Option<Action> {
        self.dragging = Some(button);
        if button != MouseButton::Left {
            return None;
        }
        if self.last_click.take().is_some_and(|(time, _)| time.elapsed() < DOUBLE_CLICK_TIME) {
            return Some(Action::Recentre(self.pointer));
        }
        self.last_click = Some((Instant::now(), self.pointer));
        None
    }
}
