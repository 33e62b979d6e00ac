//! All that a guest can ask of the outside: the time, random bytes, its own sources, and passing a message to its owner.

use std::sync::LazyLock;
use std::time::{Instant, UNIX_EPOCH};

use serde_json::json;
use wasmtime::{Caller, Engine, Linker, Result};

use super::ScriptError;
use super::abi::Address;
use super::guest::State;

const WASI: &str = "wasi_snapshot_preview1";
const BAD_FILE: u32 = 8;
/// What a script may hand over before it next waits. Each message also counts for what it costs to hold.
const OUTPUT_LIMIT: usize = 64 << 20;
const MESSAGE_COST: usize = 256;

type Guest<'a> = Caller<'a, State>;

pub fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    linker
        .func_wrap(WASI, "fd_close", |_: u32| BAD_FILE)?
        .func_wrap(WASI, "fd_fdstat_get", |_: u32, _: u32| BAD_FILE)?
        .func_wrap(WASI, "fd_seek", |_: u32, _: u64, _: u32, _: u32| BAD_FILE)?
        .func_wrap(WASI, "fd_write", |_: u32, _: u32, _: u32, _: u32| BAD_FILE)?
        .func_wrap(WASI, "clock_time_get", clock)?
        .func_wrap(WASI, "random_get", random)?
        .func_wrap("env", "host_interrupt", || 0_u32)?
        .func_wrap("env", "host_get_timezone_offset", zone_offset)?
        .func_wrap("env", "host_promise_rejection", rejection)?
        .func_wrap("env", "host_module_normalize", resolve_module)?
        .func_wrap("env", "host_module_load", load_module)?
        .func_wrap("env", "host_call", host_call)?;
    Ok(linker)
}

fn clock(mut guest: Guest<'_>, clock: u32, _precision: u64, out: Address) -> Result<u32> {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let time = if clock == 0 { UNIX_EPOCH.elapsed().unwrap_or_default() } else { START.elapsed() };
    guest.data().abi()?.memory.write(&mut guest, out as usize, &(time.as_nanos() as u64).to_le_bytes())?;
    Ok(0)
}

/// Sixteen bytes from the system's generator. A UUID fixes a few bits in each half, and none in the same place.
fn random_bytes() -> [u8; 16] {
    (uuid::Uuid::new_v4().as_u128() ^ uuid::Uuid::new_v4().as_u128().rotate_left(32)).to_le_bytes()
}

fn random(mut guest: Guest<'_>, out: Address, length: u32) -> Result<u32> {
    let bytes: Vec<u8> = std::iter::repeat_with(random_bytes).flatten().take(length.min(1 << 16) as usize).collect();
    guest.data().abi()?.memory.write(&mut guest, out as usize, &bytes)?;
    Ok(0)
}

/// Seconds east of UTC.
fn zone_offset(high: i32, low: u32) -> i32 {
    let time = jiff::Timestamp::from_second(i64::from(high) << 32 | i64::from(low));
    time.map_or(0, |time| jiff::tz::TimeZone::system().to_offset(time).seconds())
}

fn rejection(mut guest: Guest<'_>, promise: Address, reason: Address, is_handled: u32) -> Result<()> {
    let abi = guest.data().abi()?;
    if let Some(hooks) = guest.data().hooks {
        let arguments = [promise, reason];
        // The hook itself throws when the stack is full, and then a warning is all that is lost.
        match abi.call(&mut guest, hooks.rejected, if is_handled == 0 { &arguments } else { &arguments[..1] }) {
            Ok(result) => abi.release(&mut guest, result)?,
            Err(error) if error.is::<wasmtime::Trap>() || error.is::<ScriptError>() => return Err(error),
            Err(error) => log::debug!("a script's rejection went untracked: {error}"),
        }
    }
    abi.release(&mut guest, promise)?;
    abi.release(&mut guest, reason)
}

fn resolve_module(mut guest: Guest<'_>, importer: Address, specifier: Address) -> Result<Address> {
    let abi = guest.data().abi()?;
    let (importer, specifier) = (abi.read_c_string(&mut guest, importer)?, abi.read_c_string(&mut guest, specifier)?);
    match guest.data().sources.resolve(&importer, &specifier) {
        Ok(path) => abi.copy_in(&mut guest, path.as_bytes()),
        Err(message) => abi.throw(&mut guest, &message),
    }
}

fn load_module(mut guest: Guest<'_>, path: Address, length_out: Address) -> Result<Address> {
    let abi = guest.data().abi()?;
    let path = abi.read_c_string(&mut guest, path)?;
    match guest.data_mut().sources.javascript(&path) {
        Ok(code) => {
            abi.memory.write(&mut guest, length_out as usize, &u32::try_from(code.len())?.to_le_bytes())?;
            abi.copy_in(&mut guest, code.as_bytes())
        }
        Err(message) => abi.throw(&mut guest, &message),
    }
}

/// `host(operation, text)` in the prelude. It answers with text, or throws text.
fn host_call(mut guest: Guest<'_>, _name: Address, _length: u32, _this: Address, _count: u32, list: Address) -> Result<Address> {
    let abi = guest.data().abi()?;
    let (operation, text) = (abi.read_word(&mut guest, list)?, abi.read_word(&mut guest, list + 4)?);
    let (operation, text) = (abi.text(&mut guest, operation)?, abi.text(&mut guest, text)?);
    let state = guest.data_mut();
    let answer = match operation.as_str() {
        "emit" => {
            state.emitted += text.len() + MESSAGE_COST;
            if state.emitted > OUTPUT_LIMIT {
                return Err(ScriptError::Output(OUTPUT_LIMIT >> 20).into());
            }
            let message = serde_json::from_str(&text).map_err(|error| format!("This value cannot leave the script: {error}"));
            message.map(|message| state.outbox.push(message)).map(|()| String::new())
        }
        "javascript" => state.sources.javascript(&text),
        "locate" => Ok(state.sources.locate(&text)),
        "random" => Ok(format!("{:032x}", u128::from_le_bytes(random_bytes()))),
        "uuid" => Ok(uuid::Uuid::new_v4().to_string()),
        "utf8" => Ok(String::from_utf8_lossy(&serde_json::from_str::<Vec<u8>>(&text)?).into_owned()),
        "url" => parse_url(&text).map_err(|error| format!("Invalid URL: {error}")),
        _ => Err(format!("There is no operation {operation}")),
    };
    match answer {
        Ok(text) => abi.string(&mut guest, &text),
        Err(message) => abi.throw(&mut guest, &message),
    }
}

fn parse_url(arguments: &str) -> Result<String> {
    let (input, base): (String, Option<String>) = serde_json::from_str(arguments)?;
    let base = base.as_deref().map(url::Url::parse).transpose()?;
    let url = url::Url::options().base_url(base.as_ref()).parse(&input)?;
    let parts = json!({
        "protocol": url::quirks::protocol(&url),
        "username": url::quirks::username(&url),
        "password": url::quirks::password(&url),
        "hostname": url::quirks::hostname(&url),
        "port": url::quirks::port(&url),
        "pathname": url::quirks::pathname(&url),
        "search": url::quirks::search(&url),
        "hash": url::quirks::hash(&url),
        "hasAuthority": url.has_authority(),
    });
    Ok(parts.to_string())
}
