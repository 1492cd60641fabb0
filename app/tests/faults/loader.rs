//! A stand-in for `libvulkan.so.1` that fails as real drivers do. `desktop.rs` compiles it.
//!
//! It passes calls on to the library that `REAL_LOADER` names, but swapchains often time out, go out
//! of date or turn suboptimal, and the device is lost once the current folder has a file `lost`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::transmute_copy;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

type Pointer = *const c_void;
type Find = unsafe extern "C" fn(Pointer, *const c_char) -> Pointer;
type Submit = unsafe extern "C" fn(Pointer, u32, *const SubmitInfo, u64) -> i32;

const TIMEOUT: i32 = 2;
const SUBOPTIMAL: i32 = 1_000_001_003;
const OUT_OF_DATE: i32 = -1_000_001_004;
const DEVICE_LOST: i32 = -4;
const SUBMIT_INFO: u32 = 4;
const ALL_COMMANDS: u32 = 0x10000;
const RTLD_NOW: c_int = 2;

/// How both `VkPresentInfoKHR` and `VkSubmitInfo` begin.
#[repr(C)]
#[derive(Clone, Copy)]
struct Waits {
    kind: u32,
    next: Pointer,
    count: u32,
    semaphores: Pointer,
}

#[repr(C)]
struct SubmitInfo {
    waits: Waits,
    stages: *const u32,
    no_commands_or_signals: [usize; 4],
}

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> Pointer;
    fn dlsym(library: Pointer, name: *const c_char) -> Pointer;
}

/// The real loader's function, which serves any device.
unsafe fn real<F>(name: &CStr) -> F {
    static LIBRARY: Mutex<usize> = Mutex::new(0);
    let mut library = LIBRARY.lock().unwrap();
    unsafe {
        if *library == 0 {
            let path = CString::new(std::env::var("REAL_LOADER").unwrap()).unwrap();
            *library = dlopen(path.as_ptr(), RTLD_NOW) as usize;
        }
        transmute_copy(&dlsym(*library as Pointer, name.as_ptr()))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vkGetInstanceProcAddr(instance: Pointer, name: *const c_char) -> Pointer {
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetDeviceProcAddr" => find_in_device as Pointer,
            _ => real::<Find>(c"vkGetInstanceProcAddr")(instance, name),
        }
    }
}

unsafe extern "C" fn find_in_device(device: Pointer, name: *const c_char) -> Pointer {
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkAcquireNextImageKHR" => acquire as Pointer,
            b"vkQueuePresentKHR" => present as Pointer,
            b"vkQueueSubmit" => submit as Pointer,
            _ => real::<Find>(c"vkGetDeviceProcAddr")(device, name),
        }
    }
}

unsafe extern "C" fn acquire(
    device: Pointer,
    swapchain: u64,
    timeout: u64,
    semaphore: u64,
    fence: u64,
    index: *mut u32,
) -> i32 {
    type Acquire = unsafe extern "C" fn(Pointer, u64, u64, u64, u64, *mut u32) -> i32;
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let acquire = || unsafe {
        real::<Acquire>(c"vkAcquireNextImageKHR")(
            device, swapchain, timeout, semaphore, fence, index,
        )
    };
    match CALLS.fetch_add(1, Relaxed) % 7 {
        0 => OUT_OF_DATE,
        2 => TIMEOUT,
        4 => suboptimal(acquire()),
        _ => acquire(),
    }
}

unsafe extern "C" fn present(queue: Pointer, info: *const Waits) -> i32 {
    type Present = unsafe extern "C" fn(Pointer, *const Waits) -> i32;
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let present = || unsafe { real::<Present>(c"vkQueuePresentKHR")(queue, info) };
    match CALLS.fetch_add(1, Relaxed) % 4 {
        0 => present(),
        1 => suboptimal(present()),
        // The picture is never shown, but its semaphore is still waited for.
        _ => unsafe {
            let waits = Waits { kind: SUBMIT_INFO, next: std::ptr::null(), ..*info };
            let info = SubmitInfo { waits, stages: &ALL_COMMANDS, no_commands_or_signals: [0; 4] };
            real::<Submit>(c"vkQueueSubmit")(queue, 1, &info, 0);
            OUT_OF_DATE
        },
    }
}

unsafe extern "C" fn submit(
    queue: Pointer,
    count: u32,
    infos: *const SubmitInfo,
    fence: u64,
) -> i32 {
    if std::path::Path::new("lost").exists() {
        return DEVICE_LOST;
    }
    unsafe { real::<Submit>(c"vkQueueSubmit")(queue, count, infos, fence) }
}

fn suboptimal(result: i32) -> i32 {
    if result == 0 { SUBOPTIMAL } else { result }
}
