//! A plugin's own keys and values.

use serde::Deserialize;
use serde_json::Value;
use weft_contracts::store::StoreError;

use super::capability::STORAGE;
use super::instance::Instance;
use super::runtime::Runtime;

const MOST_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum Request {
    Get { key: String },
    Set { key: String, value: Option<Value> },
    Keys,
}

pub fn answer(instance: &Instance, request: Request) -> Result<Value, String> {
    instance.require(STORAGE)?;
    let (store, space) = (&*instance.runtime.store, &instance.identity.storage);
    let answered = match request {
        Request::Get { key } => store.get(space, &key).map(Option::unwrap_or_default),
        Request::Keys => store.entries(space).map(|entries| entries.into_iter().map(|(key, _)| key).collect()),
        Request::Set { key, value } => set(&instance.runtime, space, &key, value.as_ref()).map(|()| Value::Null),
    };
    answered.map_err(|error| error.to_string())
}

fn set(runtime: &Runtime, space: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError> {
    let size = |key: &str, value: Option<&Value>| value.map_or(0, |value| key.len() + value.to_string().len());
    let (store, mut sizes) = (&*runtime.store, runtime.storage_sizes.lock());
    let before = match sizes.get(space) {
        Some(known) => *known,
        None => store.entries(space)?.iter().map(|(key, value)| size(key, Some(value))).sum(),
    };
    let after = before.saturating_sub(size(key, store.get(space, key)?.as_ref())) + size(key, value);
    if after > MOST_BYTES.max(before) {
        return Err(StoreError::Storage(format!("A plugin may store {} MB. Delete something first.", MOST_BYTES >> 20)));
    }
    store.put(space, key, value)?;
    sizes.insert(space.to_owned(), after);
    Ok(())
}

/// What `into` holds already is kept.
pub fn copy(runtime: &Runtime, from: &str, into: &str) -> Result<(), String> {
    let copy_one = |(key, value): (String, Value)| match runtime.store.get(into, &key)? {
        Some(_) => Ok(()),
        None => set(runtime, into, &key, Some(&value)),
    };
    runtime.store.entries(from).and_then(|entries| entries.into_iter().try_for_each(copy_one)).map_err(|error| error.to_string())
}

pub fn clear(runtime: &Runtime, space: &str) -> Result<(), String> {
    let store = &runtime.store;
    runtime.storage_sizes.lock().remove(space);
    let cleared = store.entries(space).and_then(|entries| entries.iter().try_for_each(|(key, _)| store.put(space, key, None)));
    cleared.map_err(|error| error.to_string())
}
