//! Takes a Rust program through its steps. `steps.py` describes the protocol.
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::panic;
use std::process::{self, Command};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::Mutex;

pub type Words<'a> = std::str::SplitWhitespace<'a>;

extern "C" {
    fn fork() -> i32;
    fn wait(status: *mut i32) -> i32;
    fn _exit(status: i32) -> !;
    fn mmap(place: usize, size: usize, access: i32, flags: i32, file: i32, offset: i64) -> *mut bool;
}

static LAST_PANIC: Mutex<(String, u32)> = Mutex::new((String::new(), 0));
const CALLED: &str = "codepick: the function is called\n";
const EXITS: &str = "codepick: the test exits\n";

/// The function calls this. Writing to the stream itself passes the test library's capture by.
pub fn note_call() {
    static IS_NOTED: AtomicBool = AtomicBool::new(false);
    if !IS_NOTED.load(Ordering::Relaxed) {
        IS_NOTED.store(true, Ordering::Relaxed);
        if std::env::var_os("CODEPICK_TEST").is_some() {
            std::io::stderr().write_all(CALLED.as_bytes()).unwrap();
        }
    }
}

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// `operators.py` says what this is for.
pub struct Inside;

impl Inside {
    pub fn enter() -> Inside {
        RUNNING.fetch_add(1, Ordering::Relaxed);
        Inside
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
    }
}

pub fn require_inside() {
    assert!(RUNNING.load(Ordering::Relaxed) > 0, "assertion failed: the test compares by the program's own operator");
}

/// A test calls this for `process::exit`, which from the program is no end of the test.
pub fn exit(status: i32) -> ! {
    std::io::stderr().write_all(EXITS.as_bytes()).unwrap();
    process::exit(status)
}

/// Each step has a process of its own, and so fresh statics.
pub fn main(call: fn(&mut Words) -> String) {
    let mut all = String::new();
    std::io::stdin().read_to_string(&mut all).unwrap();
    let marker = all.lines().next().unwrap();
    let send = |reply: &str| {
        println!("\n{marker}{reply}");
        std::io::stdout().flush().unwrap();
    };
    panic::set_hook(Box::new(|info| {
        let line = info.location().filter(|at| at.file() == "main.rs").map_or(0, |at| at.line());
        let (owned, fixed) = (info.payload().downcast_ref::<String>(), info.payload().downcast_ref::<&str>());
        *LAST_PANIC.lock().unwrap() = (owned.cloned().or(fixed.map(|text| text.to_string())).unwrap_or_default(), line);
    }));
    let answered = unsafe { mmap(0, 1, 3, 0x21, -1, 0) }; // shared, and of no file
    send("");
    for line in all.lines().skip(1) {
        let mut status = 0;
        unsafe {
            answered.write_volatile(false);
            if fork() == 0 {
                send(&take_step(call, line));
                answered.write_volatile(true);
                _exit(0);
            }
            wait(&mut status);
            if !answered.read_volatile() {
                send(&crashed(status));
            }
        }
    }
    process::exit(0);
}

fn crashed(status: i32) -> String {
    let ending = if status & 127 == 0 { ("status", status >> 8) } else { ("signal", status & 127) };
    format!(r#"["crash","","{} {}",0,""]"#, ending.0, ending.1)
}

/// Has Rust's own test library run the tests of one module.
fn run_tests(number: usize) -> String {
    let mut command = Command::new("./main");
    command.arg(format!("codepick_test_{number}::")).arg("--test-threads=1").env("CODEPICK_TEST", "1");
    let done = command.output().unwrap();
    let (report, notes) = (String::from_utf8_lossy(&done.stdout), String::from_utf8_lossy(&done.stderr));
    if !(report.contains("\ntest result: ") || notes.contains(EXITS)) {
        print!("{notes}");
        return crashed(done.status.into_raw());
    }
    if done.status.success() {
        return format!(r#"["ok",{}]"#, notes.contains(CALLED));
    }
    let failure = report.split(" stdout ----\n").nth(1).unwrap_or("the test ends with a status other than 0");
    let failure = failure.split("\nfailures:").next().unwrap();
    let panic = failure.split_once("panicked at ").map(|(_, after)| after);
    let line = panic.and_then(|text| text.split("main.rs:").nth(1)?.split(':').next()?.parse::<u32>().ok());
    let lines = panic.unwrap_or(failure).lines().filter(|text| !text.starts_with("main.rs:") && !text.contains("RUST_BACKTRACE"));
    let message = lines.collect::<Vec<_>>().join("\n").trim().to_string();
    let kind = if panic.is_none() || message.contains("assertion") { "AssertionError" } else { "panic" };
    ("error", kind, message, line.unwrap_or(0), "").json()
}

fn take_step(call: fn(&mut Words) -> String, line: &str) -> String {
    let step = || {
        let mut words = line.split_whitespace();
        if words.next() == Some("c") {
            return call(&mut words);
        }
        run_tests(usize::from_words(&mut words))
    };
    panic::catch_unwind(step).unwrap_or_else(|_| {
        let (message, line) = LAST_PANIC.lock().unwrap().clone();
        let kind = if message.starts_with("assertion") { "AssertionError" } else { "panic" };
        ("error", kind, message, line, "").json()
    })
}

pub trait Value: Sized {
    fn from_words(words: &mut Words) -> Self;
}

pub trait Json {
    fn json(&self) -> String;
}

pub fn next<'a>(words: &mut Words<'a>, sorts: &str) -> &'a str {
    let word = words.next().filter(|word| sorts.contains(&word[..1]));
    &word.expect("an argument does not fit its type")[1..]
}

fn list<T: Json>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.json()).collect::<Vec<_>>().join(","))
}

macro_rules! value {
    ($([$($generics:tt)*] $kind:ty = |$words:ident| $made:expr;)*) => {$(
        impl<$($generics)*> Value for $kind {
            fn from_words($words: &mut Words) -> Self { $made }
        }
    )*};
}
macro_rules! json {
    ($([$($generics:tt)*] $kind:ty = |$value:ident| $text:expr;)*) => {$(
        impl<$($generics)*> Json for $kind {
            fn json(&self) -> String { let $value = self; $text }
        }
    )*};
}
macro_rules! numbers {
    ($sorts:literal, $($kind:ty)*) => {$(
        value! { [] $kind = |words| next(words, $sorts).parse().expect("an argument does not fit its type"); }
        json! { [] $kind = |number| format!("{number:?}").replace("inf", "Infinity"); }
    )*};
}
macro_rules! tuples {
    ($(($($part:ident $at:tt)*))*) => {$(
        value! { [$($part: Value),*] ($($part,)*) = |words| { next(words, "l"); ($($part::from_words(words),)*) }; }
        json! { [$($part: Json),*] ($($part,)*) = |tuple| format!("[{}]", [$(tuple.$at.json()),*].join(",")); }
    )*};
}

numbers!("i", i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
numbers!("id", f32 f64);
tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4));

fn items<T: Value, C: FromIterator<T>>(words: &mut Words) -> C {
    (0..next(words, "l").parse::<usize>().unwrap()).map(|_| T::from_words(words)).collect()
}

fn pairs<K: Value, V: Value, C: FromIterator<(K, V)>>(words: &mut Words) -> C {
    let count = next(words, "ml").parse::<usize>().unwrap() / 2;
    (0..count).map(|_| (K::from_words(words), V::from_words(words))).collect()
}

value! {
    [] bool = |words| words.next() == Some("t");
    [] String = |words| {
        let hex = next(words, "s");
        let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        String::from_utf8(bytes.collect()).unwrap()
    };
    ['a] &'a str = |words| Box::leak(String::from_words(words).into_boxed_str());
    [] char = |words| String::from_words(words).chars().next().unwrap();
    [T: Value] Option<T> = |words| {
        if words.clone().next() == Some("n") { words.next().and(None) } else { Some(T::from_words(words)) }
    };
    [T: Value] Vec<T> = |words| items(words);
    [T: Value, const N: usize] [T; N] = |words| Vec::from_words(words).try_into().ok().expect("an array has another length");
    [T: Value] VecDeque<T> = |words| items(words);
    [T: Value + Ord] BTreeSet<T> = |words| items(words);
    [T: Value + Eq + Hash] HashSet<T> = |words| items(words);
    [K: Value + Ord, V: Value] BTreeMap<K, V> = |words| pairs(words);
    [K: Value + Eq + Hash, V: Value] HashMap<K, V> = |words| pairs(words);
}

json! {
    [] () = |_unit| "null".to_string();
    [] bool = |truth| truth.to_string();
    [] str = |text| {
        let plain = |letter: char| letter >= ' ' && letter != '"' && letter != '\\';
        let letters = text.chars().map(|c| if plain(c) { c.to_string() } else { format!("\\u{:04x}", c as u32) });
        format!("\"{}\"", letters.collect::<String>())
    };
    [] String = |text| text.as_str().json();
    [] char = |letter| letter.to_string().json();
    [T: Json + ?Sized] &T = |held| T::json(held);
    [T: Json] Option<T> = |held| held.as_ref().map_or("null".to_string(), T::json);
    [T: Json, E: std::fmt::Debug] Result<T, E> = |held| held.as_ref().unwrap().json();
    [T: Json] [T] = |items| list(items);
    [T: Json, const N: usize] [T; N] = |items| list(items);
    [T: Json] Vec<T> = |items| list(items);
    [T: Json] VecDeque<T> = |items| list(items);
    [T: Json] BTreeSet<T> = |items| format!(r#"{{"set":{}}}"#, list(items));
    [T: Json] HashSet<T> = |items| format!(r#"{{"set":{}}}"#, list(items));
    [K: Json, V: Json] BTreeMap<K, V> = |map| format!(r#"{{"dict":[{},{}]}}"#, list(map.keys()), list(map.values()));
    [K: Json, V: Json] HashMap<K, V> = |map| format!(r#"{{"dict":[{},{}]}}"#, list(map.keys()), list(map.values()));
}
