//! How migration tools name, order and divide their files. Reading and writing migrations both use this table.

use super::named;

named! {
    pub enum Framework {
        Flyway = "flyway",
        Schemachange = "schemachange",
        Prisma = "prisma",
        Goose = "goose",
        Dbmate = "dbmate",
        GolangMigrate = "golang-migrate",
        Diesel = "diesel",
        Sqlx = "sqlx",
    }
}

pub struct Layout {
    pub framework: Framework,
    /// The path of a migration, below the tool's folder, with `{version}` and `{name}`.
    pub up: &'static str,
    /// The path of the file that undoes it, where that is a file of its own.
    pub down: Option<&'static str>,
    /// The comments that open each direction, where one file holds both.
    pub sections: Option<(&'static str, &'static str)>,
    /// Whether it complains of a migration with no file to undo it.
    pub needs_down: bool,
    /// The comments that make it send what lies between them as one statement.
    pub brackets: Option<(&'static str, &'static str)>,
    pub opens_transaction: bool,
    pub outside_transaction: Option<Outside>,
    pub usual_folder: &'static str,
}

/// How a tool is told to run a migration outside a transaction.
#[derive(Clone, Copy)]
pub enum Outside {
    FirstLine(&'static str),
    UpOption(&'static str),
    /// A file beside the migration, and its content.
    File(&'static str, &'static str),
}

const PLAIN: Layout = Layout {
    framework: Framework::Sqlx,
    up: "{version}_{name}.sql",
    down: None,
    sections: None,
    needs_down: false,
    brackets: None,
    opens_transaction: true,
    outside_transaction: None,
    usual_folder: "migrations/",
};

pub const LAYOUTS: &[Layout] = &[
    Layout {
        framework: Framework::Flyway,
        up: "V{version}__{name}.sql",
        down: Some("U{version}__{name}.sql"),
        outside_transaction: Some(Outside::File("V{version}__{name}.sql.conf", "executeInTransaction=false")),
        usual_folder: "sql/",
        ..PLAIN
    },
    Layout { framework: Framework::Schemachange, up: "V{version}__{name}.sql", opens_transaction: false, ..PLAIN },
    Layout {
        framework: Framework::Prisma,
        up: "{version}_{name}/migration.sql",
        down: Some("{version}_{name}/down.sql"),
        opens_transaction: false,
        usual_folder: "prisma/migrations/",
        ..PLAIN
    },
    Layout {
        framework: Framework::Diesel,
        up: "{version}_{name}/up.sql",
        down: Some("{version}_{name}/down.sql"),
        needs_down: true,
        outside_transaction: Some(Outside::File("{version}_{name}/metadata.toml", "run_in_transaction = false")),
        ..PLAIN
    },
    Layout {
        framework: Framework::GolangMigrate,
        up: "{version}_{name}.up.sql",
        down: Some("{version}_{name}.down.sql"),
        needs_down: true,
        opens_transaction: false,
        ..PLAIN
    },
    Layout {
        framework: Framework::Goose,
        sections: Some(("+goose Up", "+goose Down")),
        brackets: Some(("+goose StatementBegin", "+goose StatementEnd")),
        outside_transaction: Some(Outside::FirstLine("+goose NO TRANSACTION")),
        ..PLAIN
    },
    Layout {
        framework: Framework::Dbmate,
        sections: Some(("migrate:up", "migrate:down")),
        outside_transaction: Some(Outside::UpOption(" transaction:false")),
        usual_folder: "db/migrations/",
        ..PLAIN
    },
    // sqlx has two layouts. Its reversible one looks like golang-migrate's, so it counts only where sqlx is named.
    Layout {
        up: "{version}_{name}.up.sql",
        down: Some("{version}_{name}.down.sql"),
        needs_down: true,
        outside_transaction: Some(Outside::FirstLine("no-transaction")),
        ..PLAIN
    },
    Layout { outside_transaction: Some(Outside::FirstLine("no-transaction")), ..PLAIN },
];

impl Layout {
    /// The layout that a migration follows: that of the tool which is named, or else the first that fits.
    pub fn of_file(path: &str, text: &str, named: Option<Framework>) -> Option<&'static Self> {
        let fits = |layout: &&Self| {
            version_in(path, layout.up).is_some() && layout.sections.is_none_or(|(up, _)| text.contains(up))
        };
        LAYOUTS.iter().filter(fits).min_by_key(|layout| Some(layout.framework) != named)
    }

    /// Where the file that undoes one of its migrations would be.
    pub fn down_of(&self, path: &str) -> Option<String> {
        let (version, name) = (version_in(path, self.up)?, name_in(path, self.up)?);
        Some(self.folder_of(path).to_owned() + &self.down?.replace("{version}", version).replace("{name}", name))
    }

    /// The tool's folder, in the path of one of its migrations.
    pub fn folder_of<'p>(&self, path: &'p str) -> &'p str {
        &path[..start_in(path, self.up)]
    }
}

fn start_in(path: &str, pattern: &str) -> usize {
    path.rmatch_indices('/').nth(pattern.matches('/').count()).map_or(0, |(index, _)| index + 1)
}

/// The name in a path that ends as the pattern does.
pub fn name_in<'p>(path: &'p str, pattern: &str) -> Option<&'p str> {
    let (before, after) = pattern.split_once("{name}")?;
    path[start_in(path, pattern)..]
        .strip_prefix(&before.replace("{version}", version_in(path, pattern)?))?
        .strip_suffix(after)
}

/// The folder for the files of a plan that no migration tool may run.
pub const PLANS_FOLDER: &str = "shearpin-plans";

/// What a file in a folder of SQL is, in the order that files are applied.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SqlFile {
    /// Applied once, in the order of these numbers.
    Versioned(Vec<u128>),
    /// A view, a procedure or a script that stands as it is.
    Loose,
    /// Undoes a migration.
    Down,
}

impl SqlFile {
    /// `None` for a file that is not SQL. The path has forward slashes.
    pub fn of(path: &str) -> Option<Self> {
        let (stem, ending) = path.rsplit_once('.')?;
        let is_sql = ["sql", "ddl", "psql", "pgsql"].iter().any(|known| known.eq_ignore_ascii_case(ending));
        // The layouts are written with the usual ending.
        let path = &format!("{stem}.sql");
        let lower = path.to_ascii_lowercase();
        (is_sql && !lower.split('/').any(|folder| folder == PLANS_FOLDER)).then_some(())?;
        let is_down =
            LAYOUTS.iter().filter_map(|layout| layout.down).any(|pattern| version_in(path, pattern).is_some());
        if is_down || lower.ends_with("/down.sql") || lower.ends_with(".down.sql") {
            return Some(Self::Down);
        }
        let version = LAYOUTS.iter().find_map(|layout| version_in(path, layout.up));
        Some(version.map_or(Self::Loose, |version| {
            Self::Versioned(version.split(['.', '_', '-']).filter_map(|number| number.parse().ok()).collect())
        }))
    }
}

/// The version in a path that ends as the pattern does.
pub fn version_in<'p>(path: &'p str, pattern: &str) -> Option<&'p str> {
    let start = start_in(path, pattern);
    let (prefix, rest) = pattern.split_once("{version}")?;
    let (divider, suffix) = rest.split_once("{name}")?;
    let stem = path[start..].strip_prefix(prefix)?;
    let (stem, ending) = stem.split_at_checked(stem.len().checked_sub(suffix.len())?)?;
    (ending.eq_ignore_ascii_case(suffix) && stem.starts_with(|c: char| c.is_ascii_digit())).then_some(())?;
    let numeric = stem.find(|c: char| !c.is_ascii_digit() && !"._-".contains(c)).unwrap_or(stem.len());
    let version = match divider {
        "__" => stem.split_once(divider)?.0,
        // Here the name may start with digits of its own, and a version has no underscore.
        _ => stem[..numeric].split('_').next()?.trim_end_matches(['.', '-']),
    };
    (version.len() <= numeric).then_some(version)
}

/// Whether pg_dump or mysqldump wrote this, as dbmate and others have them do after each migration.
pub fn is_dump(sql: &str) -> bool {
    ["; Type: TABLE; Schema: ", "-- Table structure for table ", "-- Dbmate schema migrations"]
        .iter()
        .any(|mark| sql.contains(mark))
}

/// The tool whose migration this is, if it is one that is not written in SQL.
pub fn foreign_migration(path: &str, text: &str) -> Option<&'static str> {
    let (_, extension) = path.rsplit_once('.')?;
    let in_migrations = path.to_ascii_lowercase().split('/').any(|folder| folder.starts_with("migrat"));
    match extension.to_ascii_lowercase().as_str() {
        "py" if text.contains("def upgrade") && text.contains("revision") => Some("Alembic"),
        "py" if text.contains("migrations.Migration") => Some("Django"),
        "xml" | "yml" | "yaml" | "json" if text.contains("databaseChangeLog") => Some("Liquibase"),
        "rb" if text.contains("ActiveRecord::Migration") => Some("Rails"),
        "cs" if text.contains("MigrationBuilder") => Some("Entity Framework"),
        "java" | "kt" if text.contains("JavaMigration") => Some("Flyway"),
        "go" if text.contains("goose.Add") => Some("goose"),
        "js" | "ts" | "php" | "exs"
            if in_migrations && ["up(", "up (", "up =", "up:", "def change"].iter().any(|up| text.contains(up)) =>
        {
            Some("code")
        }
        _ => None,
    }
}

/// Whether a file lies where the tools that `foreign_migration` knows keep theirs. It spares downloading all code.
pub fn may_be_foreign_migration(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    ["migrat", "alembic", "versions/", "changelog", "changeset", "liquibase", "db/", "database/", "schema"]
        .iter()
        .any(|sign| path.contains(sign))
}
