//! The names that dbt gives a template: its functions, and the macros of every package.

use std::sync::Arc;

use minijinja::{
    Error, ErrorKind, State, Value,
    value::{Kwargs, Object, ObjectRepr, Serde},
};
use serde_json::json;

use super::{Run, UNKNOWN, adapter, limits, refusal, stand_ins};
use crate::catalog::dbt::artifacts::{Missing, Node};

/// A call's arguments, by position or by name.
pub struct Arguments<'a> {
    pub listed: &'a [Value],
    named: Option<&'a Value>,
}

impl<'a> Arguments<'a> {
    pub fn of(args: &'a [Value]) -> Self {
        match args.split_last() {
            Some((last, listed)) if last.is_kwargs() => Self { listed, named: Some(last) },
            _ => Self { listed: args, named: None },
        }
    }

    pub fn get(&self, position: usize, name: &str) -> Option<Value> {
        self.listed
            .get(position)
            .cloned()
            .or_else(|| self.named?.get_attr(name).ok())
            .filter(|value| !value.is_undefined())
    }

    /// Empty where it is absent or none.
    pub fn text(&self, position: usize, name: &str) -> String {
        self.get(position, name).filter(|value| !value.is_none()).map(|value| value.to_string()).unwrap_or_default()
    }
}

/// A global name, such as `ref` or `adapter`, or a path below one.
#[derive(Debug)]
pub struct Context {
    run: Arc<Run>,
    /// The package of the code that is running.
    package: String,
    /// Empty at the top.
    path: String,
    /// A macro's `varargs` and `kwargs`.
    surplus: Option<(Value, Value)>,
}

const NATIVE: &[&str] = &[
    "ref",
    "source",
    "config",
    "var",
    "env_var",
    "return",
    "log",
    "print",
    "is_incremental",
    "should_full_refresh",
    "run_query",
    "statement",
    "load_result",
    "load_relation",
    "fromjson",
    "tojson",
    "zip",
    "set",
    "adapter",
    "api",
    "exceptions",
    "builtins",
];

impl Context {
    pub(super) fn of(run: &Arc<Run>, package: &str) -> Value {
        Value::from_object(Self { run: run.clone(), package: package.to_owned(), path: String::new(), surplus: None })
    }

    fn below(&self, path: String) -> Value {
        Value::from_object(Self { run: self.run.clone(), package: self.package.clone(), path, surplus: None })
    }

    fn global(&self, name: &str) -> Option<Value> {
        let (project, node) = (&self.run.project, &self.run.node);
        let (metadata, target) = (&project.manifest.metadata, &project.target);
        Some(match name {
            "execute" => true.into(),
            "this" => adapter::relation_of(&self.run, node),
            "varargs" => self.surplus.as_ref()?.0.clone(),
            "kwargs" => self.surplus.as_ref()?.1.clone(),
            "project_name" => metadata.project_name.as_str().into(),
            "dbt_version" => metadata.dbt_version.as_str().into(),
            "invocation_id" | "run_started_at" => format!("{UNKNOWN}{name}").into(),
            "flags" => Serde(json!({"WHICH": "compile", "FULL_REFRESH": false})).into(),
            "model" => Serde(json!({"name": node.name, "alias": node.alias, "package_name": node.package_name})).into(),
            "target" => {
                let (name, database) = (format!("{UNKNOWN}target"), &target.database);
                Serde(
                    json!({"type": metadata.adapter_type, "name": name, "schema": target.schema, "database": database}),
                )
                .into()
            }
            _ if NATIVE.contains(&name) || project.packages.iter().any(|package| package == name) => {
                self.below(name.into())
            }
            _ => self.find_macro(&[&node.package_name, &metadata.project_name, "dbt", &self.package], name)?,
        })
    }

    /// The macro of this name in the first package that has one. `dbt` also means the adapter's packages.
    fn find_macro(&self, packages: &[&str], name: &str) -> Option<Value> {
        let manifest = &self.run.project.manifest;
        let adapters = adapter::lineage(&manifest.metadata.adapter_type);
        let ids = packages.iter().flat_map(|&package| {
            let own =
                adapters.iter().filter(move |_| package == "dbt").map(|adapter| format!("macro.dbt_{adapter}.{name}"));
            own.chain([format!("macro.{package}.{name}")])
        });
        ids.into_iter().find(|id| manifest.macros.contains_key(id)).map(|id| self.below(id))
    }

    fn dispatch(&self, arguments: &Arguments<'_>) -> Result<Value, Error> {
        let (name, metadata) = (arguments.text(0, "macro_name"), &self.run.project.manifest.metadata);
        let namespace = arguments.get(1, "macro_namespace").and_then(|namespace| namespace.to_str());
        let packages = [&metadata.project_name, namespace.as_deref().unwrap_or(&self.package), "dbt"];
        let prefixes = [adapter::lineage(&metadata.adapter_type), vec!["default"]].concat();
        let mut found = packages.iter().flat_map(|package| {
            prefixes.iter().filter_map(|prefix| self.find_macro(&[package], &format!("{prefix}__{name}")))
        });
        found.next().ok_or_else(|| refusal(format!("no macro implements {name}")))
    }

    fn call_macro(&self, state: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        if let Some(value) = stand_ins::of(&self.run, &self.path, &Arguments::of(args)) {
            return Ok(value);
        }
        let own = self.run.project.manifest.macros.get(&self.path).ok_or_else(|| refusal("that is not a macro"))?;
        let template = state.env().get_template(&self.path)?;
        let define = |surplus| {
            let context =
                Self { run: self.run.clone(), package: own.package_name.clone(), path: String::new(), surplus };
            template.render_captured(Value::from_object(context))
        };
        let (mut defined, mut args) = (define(None)?, args.to_vec());
        if own.macro_sql.contains("kwargs") || own.macro_sql.contains("varargs") {
            let declared = defined.state().lookup(&own.name).unwrap_or_default().get_attr("arguments")?;
            defined = define(Some(take_surplus(&mut args, &declared.try_iter()?.collect::<Vec<_>>())?))?;
        }
        // A macro has a state of its own, which must not start with a full tank.
        let before = limits::spent(state);
        let call = |inner: &mut State<'_, '_>| {
            let output = inner
                .consume_fuel(before)
                .and_then(|()| inner.lookup(&own.name).unwrap_or_default().call(inner, &args));
            (output, limits::spent(inner))
        };
        let (output, after) = limits::deeper(&self.run, || defined.with_state_mut(call))?;
        state.consume_fuel(after.saturating_sub(before) + 100)?;
        output.or_else(|error| self.run.notes().returned.take().ok_or(error))
    }

    fn native(&self, state: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        args.iter().try_for_each(|arg| limits::weigh(state, arg))?;
        let (run, arguments) = (&self.run, Arguments::of(args));
        let first = || args.first().cloned().unwrap_or(Value::from(()));
        Ok(match self.path.trim_start_matches("builtins.") {
            "ref" => self.parent(self.referred(&arguments), "ref", &arguments)?,
            "source" => {
                let (source, table) = (arguments.text(0, "source_name"), arguments.text(1, "table_name"));
                let mut sources = run.project.manifest.sources.iter();
                self.parent(
                    sources.find(|(_, own)| own.name == table && own.source_name == source),
                    "source",
                    &arguments,
                )?
            }
            "config" => {
                let given = serde_json::to_value(first()).map_err(|error| refusal(error.to_string()))?;
                run.notes().config.extend(given.as_object().cloned().unwrap_or_default());
                "".into()
            }
            "config.get" | "config.require" => {
                let own = run.notes().config.get(&arguments.text(0, "name")).cloned();
                own.map(|own| Serde(own).into()).or(arguments.get(1, "default")).unwrap_or(().into())
            }
            "var" => self.var(state, &arguments)?,
            // The server's environment holds secrets, and is not the one that dbt runs in.
            "env_var" => arguments.get(1, "default").unwrap_or_else(|| unknown(&arguments.text(0, "var"))),
            "return" => {
                run.notes().returned = Some(first());
                return Err(refusal("return() stands outside a macro"));
            }
            "is_incremental" => {
                let inline = run.notes().config.get("materialized").map(|how| how == "incremental");
                (run.is_incremental && inline.unwrap_or(run.node.config.materialized == "incremental")).into()
            }
            "should_full_refresh" => (!run.is_incremental).into(),
            "log" | "print" | "exceptions.warn" => "".into(),
            "exceptions.raise_compiler_error" => return Err(refusal(first().to_string())),
            "fromjson" => {
                Serde(serde_json::from_str::<serde_json::Value>(&first().to_string()).unwrap_or_default()).into()
            }
            "tojson" => state.apply_filter("tojson", &[first()])?,
            "zip" => state.apply_filter("zip", args)?,
            "set" => state.apply_filter("unique", &[first()])?,
            "adapter.dispatch" => self.dispatch(&arguments)?,
            other => adapter::call(run, other, &arguments)?,
        })
    }

    fn referred(&self, arguments: &Arguments<'_>) -> Option<(&String, &Arc<Node>)> {
        let project = &self.run.project;
        let (name, package) = (arguments.listed.last()?, arguments.listed.iter().rev().nth(1));
        let version = arguments.get(2, "version").or(arguments.get(2, "v")).map(|version| version.to_string());
        let named =
            project.referable.get(name.as_str()?)?.iter().filter_map(|id| project.manifest.nodes.get_key_value(id));
        let fitting =
            named.filter(|(_, node)| package.is_none_or(|package| package.as_str() == Some(&node.package_name)));
        fitting
            .filter(|(_, node)| node.is_version(version.as_deref()))
            .min_by_key(|(_, node)| node.package_name != self.package)
    }

    fn parent(
        &self,
        found: Option<(&String, &Arc<Node>)>,
        function: &str,
        arguments: &Arguments<'_>,
    ) -> Result<Value, Error> {
        let given = || arguments.listed.iter().map(|name| format!("'{name}'")).collect::<Vec<_>>().join(", ");
        if found.is_none() && !given().contains(UNKNOWN) {
            self.run.notes().missing = Some(match function {
                "ref" => Missing::Ref(arguments.listed.iter().map(ToString::to_string).collect()),
                _ => {
                    Missing::Source { source: arguments.text(0, "source_name"), table: arguments.text(1, "table_name") }
                }
            });
        }
        let (id, node) =
            found.ok_or_else(|| refusal(format!("{function}({}) names nothing in the project", given())))?;
        self.run.notes().parents.push(id.clone());
        Ok(adapter::relation_of(&self.run, node))
    }

    fn var(&self, state: &mut State<'_, '_>, arguments: &Arguments<'_>) -> Result<Value, Error> {
        let (project, package, name) = (&self.run.project, &self.run.node.package_name, arguments.text(0, "name"));
        let files =
            [&project.manifest.metadata.project_name, package].into_iter().filter_map(|own| project.vars.get(own));
        let set = files
            .into_iter()
            .find_map(|vars| vars.get(package).and_then(|scoped| scoped.get(&name)).or(vars.get(&name)));
        match set {
            // A value may itself be a template, as in `"{{ ref('orders') }}"`.
            Some(serde_json::Value::String(text)) if text.contains("{{") && !text.contains("var(") => {
                let before = limits::spent(state);
                let text = format!("{{{{ {}({before}) }}}}{text}", limits::SPEND);
                let render = || limits::render(state.env(), &text, Self::of(&self.run, package));
                let (value, after) = match limits::deeper(&self.run, render)? {
                    // It is worked out from something that only dbt has, such as today's date.
                    Err(error)
                        if error.kind() == ErrorKind::UndefinedError
                            && !text.contains("ref(")
                            && !text.contains("source(") =>
                    {
                        return Ok(unknown(&name));
                    }
                    rendered => rendered?,
                };
                state.consume_fuel(after.saturating_sub(before))?;
                Ok(value.into())
            }
            Some(value) => Ok(Serde(value).into()),
            None => Ok(arguments.get(1, "default").unwrap_or_else(|| unknown(&name))),
        }
    }
}

fn unknown(name: &str) -> Value {
    format!("{UNKNOWN}{}", name.replace(|c: char| !c.is_alphanumeric(), "_")).into()
}

/// Takes away the arguments that a macro does not declare, and gives them as `varargs` and `kwargs`.
fn take_surplus(args: &mut Vec<Value>, declared: &[Value]) -> Result<(Value, Value), Error> {
    let named = args.pop_if(|last| last.is_kwargs());
    let listed = args.split_off(declared.len().min(args.len()));
    let (mut kept, mut surplus) = (Vec::new(), Vec::new());
    if let Some(named) = named {
        for name in named.try_iter()? {
            if declared.contains(&name) { &mut kept } else { &mut surplus }
                .push((name.to_string(), named.get_item(&name)?));
        }
    }
    args.push(Kwargs::from_iter(kept).into());
    Ok((listed.into(), Value::from_pairs(surplus)))
}

impl Object for Context {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.path.is_empty() { ObjectRepr::Map } else { ObjectRepr::Plain }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        match self.path.split('.').next() {
            Some("") | None => self.global(name),
            Some(head) if NATIVE.contains(&head) => Some(self.below(format!("{}.{name}", self.path))),
            Some(_) if self.path == "dbt" && NATIVE.contains(&name) => self.global(name),
            Some(_) => self.find_macro(&[&self.path], name),
        }
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        if self.path.starts_with("macro.") { self.call_macro(state, args) } else { self.native(state, args) }
    }

    fn call_method(self: &Arc<Self>, state: &mut State<'_, '_>, method: &str, args: &[Value]) -> Result<Value, Error> {
        let callee =
            self.get_value(&method.into()).ok_or_else(|| refusal(format!("{} has no macro {method}", self.path)))?;
        callee.call(state, args)
    }
}
