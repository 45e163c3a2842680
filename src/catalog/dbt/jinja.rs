//! Renders a model's Jinja as dbt would, with no warehouse.
//!
//! A template can reach no file, process or environment variable, and its work is bounded by fuel.

mod adapter;
mod context;
mod limits;
mod mutable;
mod stand_ins;
mod tags;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json};
pub use tags::{blocks, tags};

use self::{context::Context, limits::FUEL};
use super::artifacts::{Catalog, Manifest, Missing, Node};
use crate::model::{LONGEST_NAME, shortened};

/// Starts the word that stands for a variable whose value only dbt's own run knew.
pub const UNKNOWN: &str = "shearpin_unknown_";

/// The `vars` of each package's `dbt_project.yml`.
pub type Vars = FxHashMap<String, Map<String, Json>>;

/// The database and schema that models are built in.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub database: String,
    pub schema: String,
}

pub struct Renderer {
    environment: Environment<'static>,
    project: Arc<Project>,
}

#[derive(Debug)]
struct Project {
    manifest: Manifest,
    catalog: Arc<Catalog>,
    vars: Vars,
    target: Target,
    /// The ids of the models, seeds and snapshots of each name.
    referable: FxHashMap<String, Vec<String>>,
    /// The packages that hold macros, dbt's own apart.
    packages: Vec<String>,
}

/// One rendering of one node.
#[derive(Debug)]
struct Run {
    project: Arc<Project>,
    node: Arc<Node>,
    is_incremental: bool,
    notes: Mutex<Notes>,
}

#[derive(Debug, Default)]
struct Notes {
    parents: Vec<String>,
    config: Map<String, Json>,
    reads_warehouse: bool,
    missing: Option<Missing>,
    /// What `return()` was given, on its way out of the macro.
    returned: Option<Value>,
    depth: usize,
}

pub struct Rendered {
    /// The error says why it cannot be rendered. What was noted before that still holds.
    pub sql: Result<String, String>,
    pub parents: Vec<String>,
    /// The arguments of `config()`.
    pub config: Map<String, Json>,
    pub reads_warehouse: bool,
    pub missing: Option<Missing>,
}

impl Run {
    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn refusal(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.into())
}

impl Renderer {
    pub fn new(manifest: Manifest, catalog: Arc<Catalog>, vars: Vars, target: Target) -> Self {
        let mut referable: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, node) in manifest.nodes.iter().filter(|(_, node)| node.is_referable()) {
            referable.entry(node.name.clone()).or_default().push(id.clone());
        }
        let mut packages: Vec<_> = manifest.macros.values().map(|own| own.package_name.clone()).collect();
        packages.push(manifest.metadata.project_name.clone());
        packages.sort_unstable();
        packages.dedup();
        let project = Arc::new(Project { manifest, catalog, vars, target, referable, packages });

        let mut environment = Environment::new();
        environment.set_fuel(Some(FUEL));
        // Printing a name that only dbt defines must fail, and not leave a hole in the SQL.
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
        environment.set_unknown_method_callback(mutable::python_method);
        environment.add_function(tags::MUTABLE, mutable::mutable);
        environment.add_function(limits::SPEND, limits::spend);
        environment.add_function(tags::WEIGH, limits::weigh_names);
        for unchanged in ["as_text", "as_native", "as_bool", "as_number"] {
            environment.add_filter(unchanged, |value: Value| value);
        }
        let macros = project.clone();
        environment
            .set_loader(move |id| macros.manifest.macros.get(id).map(|own| limits::source(&own.macro_sql)).transpose());
        Self { environment, project }
    }

    /// `is_incremental` is what `is_incremental()` gives in a model that is materialized so.
    pub fn render(&self, node: &Arc<Node>, text: &str, is_incremental: bool) -> Rendered {
        let run = Arc::new(Run {
            project: self.project.clone(),
            node: node.clone(),
            is_incremental,
            notes: Mutex::default(),
        });
        let sql = limits::render(&self.environment, text, Context::of(&run, &node.package_name)).map(|(sql, _)| sql);
        let Notes { parents, config, reads_warehouse, missing, .. } = std::mem::take(&mut *run.notes());
        let missing = missing.or_else(|| unknown_macro(sql.as_ref().err()?));
        Rendered { sql: sql.map_err(|error| explain(&error)), parents, config, reads_warehouse, missing }
    }

    /// What the text's plain `ref()` and `source()` calls name, in any branch, whether it renders or not.
    pub fn mentioned_parents(&self, node: &Arc<Node>, text: &str) -> Vec<String> {
        self.mentions(node, text).into_iter().flat_map(|call| call.parents).collect()
    }

    /// Each of those calls, rendered alone.
    pub fn mentions(&self, node: &Arc<Node>, text: &str) -> Vec<Rendered> {
        let starts = ["ref(", "source("].into_iter().flat_map(|call| text.match_indices(call));
        let near = starts.map(|(start, _)| &text[start..text.floor_char_boundary(start + 3 * LONGEST_NAME)]);
        let calls = near.filter_map(|near| near.find(')').map(|end| &near[..=end]));
        calls.map(|call| self.render(node, &format!("{{{{ {call} }}}}"), false)).collect()
    }
}

/// The functions that dbt or Jinja gives a template, and that are not given here.
const NOT_GIVEN: &str = "caller cycler debug diff_of_two_dicts doc fromyaml function joiner lipsum load_agate_table \
    local_md5 metric render set_sql_header set_strict store_raw_result store_result submit_python_job toyaml \
    try_or_compiler_error validation write zip_strict";

fn unknown_macro(error: &Error) -> Option<Missing> {
    let name = error.detail().filter(|_| error.kind() == ErrorKind::UnknownFunction)?.strip_suffix(" is unknown")?;
    // Within a macro, dbt also looks in packages that are not searched here.
    let is_in_macro = error.name().is_some_and(|name| name.starts_with("macro."));
    (!is_in_macro && !NOT_GIVEN.split(' ').any(|known| known == name)).then(|| Missing::Macro(name.to_owned()))
}

fn explain(error: &Error) -> String {
    let what = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("it takes more than the limit of {FUEL} steps"),
        (_, Some("recursion limit exceeded")) => limits::too_deep(),
        (_, Some(detail)) => shortened(detail, 200),
        (kind, None) => kind.to_string(),
    };
    match (error.name().and_then(|name| name.strip_prefix("macro.")), error.line()) {
        (Some(name), _) => format!("{what}, in the macro {name}"),
        (None, Some(line)) => format!("{what}, at line {line}"),
        (None, None) => what,
    }
}
