//! Lists and maps that change in place. dbt's macros rely on Python's, and minijinja's own are frozen.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use minijinja::{
    Error, ErrorKind, State, Value,
    value::{Enumerator, Object, ObjectRepr, ValueKind},
};

use super::{
    adapter::Relation,
    limits::{BYTES_A_STEP, ITEMS_A_STEP, check_depth},
    refusal,
};

/// What a new list or map costs in fuel.
const CONTAINER_FUEL: u64 = 3;

/// A loop shares the items with the list, which copies them only if it then changes.
#[derive(Debug)]
struct List(Mutex<Arc<Vec<Value>>>);

#[derive(Debug)]
struct Dict(Mutex<Arc<IndexMap<Value, Value>>>);

fn held<T>(inner: &Mutex<T>) -> MutexGuard<'_, T> {
    inner.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Pays for a change that passes over all the items, or has to copy them.
fn changed<'t, T: Clone>(
    state: &State<'_, '_>,
    items: &'t mut Arc<T>,
    count: usize,
    is_slow: bool,
) -> Result<&'t mut T, Error> {
    let (copying, passing) = (usize::from(Arc::strong_count(items) > 1) * count, usize::from(is_slow) * count);
    state.consume_fuel((copying + passing / ITEMS_A_STEP) as u64)?;
    Ok(Arc::make_mut(items))
}

pub fn mutable(state: &mut State<'_, '_>, value: Value) -> Result<Value, Error> {
    let is_ours = value.downcast_object_ref::<List>().is_some() || value.downcast_object_ref::<Dict>().is_some();
    if is_ours { Ok(value) } else { copied(state, &value, 0) }
}

fn copied(state: &State<'_, '_>, value: &Value, depth: usize) -> Result<Value, Error> {
    let text = (value.as_str().filter(|_| depth > 0).map_or(0, str::len) / BYTES_A_STEP) as u64;
    state.consume_fuel(if value.as_object().is_some() { CONTAINER_FUEL } else { 1 + text })?;
    check_depth(depth)?;
    let inner = |value: &Value| copied(state, value, depth + 1);
    Ok(match value.kind() {
        ValueKind::Seq | ValueKind::Iterable if !value.is_tuple() => Value::from_object(List(Mutex::new(Arc::new(
            value.try_iter()?.map(|item| inner(&item)).collect::<Result<_, _>>()?,
        )))),
        // A macro and a relation are maps too.
        ValueKind::Map
            if value.get_attr("caller")?.is_undefined() && value.downcast_object_ref::<Relation>().is_none() =>
        {
            let pairs = value.try_iter()?.map(|key| Ok((inner(&key)?, inner(&value.get_item(&key)?)?)));
            Value::from_object(Dict(Mutex::new(Arc::new(pairs.collect::<Result<_, Error>>()?))))
        }
        _ if value.is_tuple() => copied(state, &value.try_iter()?.collect(), depth)?,
        _ => value.clone(),
    })
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        held(&self.0).get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let items = held(&self.0).clone();
        Enumerator::RevIter(Box::new((0..items.len()).map(move |place| items[place].clone())))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(held(&self.0).len())
    }

    fn call_method(self: &Arc<Self>, state: &mut State<'_, '_>, method: &str, args: &[Value]) -> Result<Value, Error> {
        let args = args.iter().map(|arg| copied(state, arg, 0)).collect::<Result<Vec<_>, _>>()?;
        let mut shared = held(&self.0);
        let (count, is_slow) = (shared.len(), !matches!((method, &args[..]), ("append" | "extend", _) | ("pop", [])));
        let items = changed(state, &mut shared, count, is_slow)?;
        match (method, &args[..]) {
            ("append", [item]) => items.push(item.clone()),
            ("add", [item]) if items.contains(item) => {}
            ("add", [item]) => items.push(item.clone()),
            ("extend", [more]) => items.extend(more.try_iter()?),
            ("insert", [place, item]) => {
                let place = place.as_usize().unwrap_or(0).min(items.len());
                items.insert(place, item.clone());
            }
            ("remove", [item]) => {
                let place =
                    items.iter().position(|own| own == item).ok_or_else(|| refusal("the list lacks that item"))?;
                items.remove(place);
            }
            ("pop", place) => {
                let place = place.first().and_then(Value::as_usize).or(items.len().checked_sub(1));
                let place =
                    place.filter(|&place| place < items.len()).ok_or_else(|| refusal("the list is too short"))?;
                return Ok(items.remove(place));
            }
            ("sort", []) => items.sort(),
            ("reverse", []) => items.reverse(),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }
        Ok(Value::from(()))
    }
}

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        key.as_object().is_none().then(|| held(&self.0).get(key).cloned())?
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let pairs = held(&self.0).clone();
        let key = move |place| pairs.get_index(place).map(|(key, _)| key.clone()).unwrap_or_default();
        Enumerator::RevIter(Box::new((0..held(&self.0).len()).map(key)))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(held(&self.0).len())
    }

    fn call_method(self: &Arc<Self>, state: &mut State<'_, '_>, method: &str, args: &[Value]) -> Result<Value, Error> {
        if !["update", "pop", "setdefault"].contains(&method) {
            return Err(ErrorKind::UnknownMethod.into());
        }
        let args = args.iter().map(|arg| copied(state, arg, 0)).collect::<Result<Vec<_>, _>>()?;
        let mut shared = held(&self.0);
        let count = shared.len();
        let pairs = changed(state, &mut shared, count, method == "pop")?;
        match (method, &args[..]) {
            ("update", [more]) => {
                for key in more.try_iter()? {
                    pairs.insert(key.clone(), more.get_item(&key)?);
                }
                Ok(Value::from(()))
            }
            ("pop", [key, default @ ..]) => {
                Ok(pairs.shift_remove(key).or(default.first().cloned()).unwrap_or_default())
            }
            ("setdefault", [key, default]) => Ok(pairs.entry(key.clone()).or_insert(default.clone()).clone()),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}

/// Python's methods that change nothing.
pub fn python_method(state: &mut State<'_, '_>, value: &Value, method: &str, args: &[Value]) -> Result<Value, Error> {
    match (value.kind(), method, args) {
        (ValueKind::Seq | ValueKind::Map, "copy", []) => copied(state, value, 0),
        (ValueKind::Seq, "index", [item]) => {
            let place =
                value.try_iter()?.position(|own| own == *item).ok_or_else(|| refusal("the list lacks that item"))?;
            state.consume_fuel((place / ITEMS_A_STEP) as u64).map(|()| place.into())
        }
        _ => minijinja_contrib::pycompat::unknown_method_callback(state, value, method, args),
    }
}
