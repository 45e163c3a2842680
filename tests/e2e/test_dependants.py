"""Keys, defaults, triggers, records and redefinitions: a change is blocked exactly where PostgreSQL then fails."""

import pytest
from support.postgres import Postgres
from support.product import Project

HISTORY = """
create type mood as enum ('up', 'down');
create sequence tickets;
create table people (id serial primary key, email text unique, note text, mood mood, since date not null default now());
create table orders (id serial primary key, person int references people, total numeric, ref text, seen timestamptz);
create table stock (sku text, site text, code text constraint one_code unique);
create unique index placed on stock (sku, site);
create index by_total on orders (total);
create function vat(x numeric) returns numeric language sql as $$ select x / 5 $$;
create function fee(x numeric) returns numeric language plpgsql as $$ begin return x / 9; end $$;
create view sales as select id, total from orders;
create view taxes as select id, vat(total) as tax from sales;
create function touch() returns trigger language plpgsql as $$ begin new.seen := now(); return new; end $$;
create trigger touch before update on orders for each row execute function touch();
create procedure work() language plpgsql as $$
declare r record; p people%rowtype;
begin
  insert into people (email) values ('a') on conflict (email) do nothing;
  insert into stock (sku, site) values ('a', 'b') on conflict (site, sku) do nothing;
  insert into stock (code) values ('c') on conflict on constraint one_code do nothing;
  insert into orders (total) values (fee(nextval('tickets')));
  update orders set total = 1;
  update people set email = 'b';
  for r in select * from taxes loop raise notice '%', r.tax; end loop;
  select * into p from people;
  raise notice '% %', p.note, 'up'::mood;
end $$;
"""
SALES = "create view sales as select id, total from orders"
TAXES = "create view taxes as select id, vat(total) as tax from sales"
TOUCH = "create or replace function touch() returns trigger language plpgsql as $$ begin new.{} := now(); return new; end $$"
FEE = "drop function fee(numeric); create function fee(x numeric, y int {}) returns numeric language sql as 'select x'"
CHANGES = [
    "alter table people drop constraint people_email_key",
    "alter table people drop constraint people_email_key; create unique index on people (email)",
    "alter table people drop constraint people_email_key; create unique index on people (lower(email))",
    "alter table people drop constraint people_pkey, add primary key (id)",
    "alter table orders drop constraint orders_person_fkey; alter table people drop constraint people_pkey",
    "alter table stock rename constraint one_code to other",
    "create unique index i on stock (code); alter table stock drop constraint one_code, add constraint one_code unique using index i",
    "drop index placed",
    "drop index placed; create unique index on stock (sku, site) where code is null",
    "alter index placed rename to i; drop index public.i",
    "drop index by_total",
    "alter table people alter note set not null",
    "alter table people alter note set default '', alter note set not null",
    "alter table people alter since drop default",
    "alter table people add n int not null default 0; alter table people alter n drop default",
    "alter table orders alter seen set not null",
    "create trigger made before insert on orders for each row execute function touch(); alter table orders alter seen set not null",
    "alter table people rename note to remark",
    "alter table people rename since to joined",
    "alter view taxes rename column tax to vat",
    "create or replace view sales as select id, ref, total from orders",
    "create or replace view sales as select id, total, ref from orders",
    f"drop view sales; {SALES}",
    f"drop view sales cascade; {SALES}",
    f"drop view sales cascade; {SALES}; {TAXES}",
    f"drop view taxes, sales; {SALES}; {TAXES}",
    "drop function vat; create function vat(x numeric) returns numeric language sql as 'select x'",
    FEE.format(""),
    FEE.format("default 1"),
    "drop function touch()",
    "drop trigger touch on orders; drop function touch()",
    "drop trigger touch on orders; alter table orders drop seen",
    "create trigger touch before update on people for each row execute function touch()",
    "alter table orders rename seen to at; " + TOUCH.format("seen"),
    "alter table orders rename seen to at; " + TOUCH.format("at"),
    "alter sequence tickets rename to stubs",
    "drop sequence tickets; create sequence tickets",
    "alter type mood rename to feeling",
    "alter type mood rename to old; create type mood as enum ('up'); drop type old",
    "alter type mood rename to old; create type mood as enum ('up'); alter table people alter mood type mood using null; drop type old",
]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_passes_where_everything_still_runs(project: Project, pg: Postgres, change: str) -> None:
    project.write(
        {"shearpin.toml": "[sources]\nsql = ['db']\ndialect = 'postgres'\n", "db/V1__make.sql": HISTORY, "new.sql": change}
    )
    url = pg.database()
    pg.psql(url, f"{HISTORY} begin; call work(); rollback;").check_returncode()
    ran = pg.psql(url, f"{change}; call work();")
    report = project.json("check", "new.sql")
    assert report["verdict"] in (["breaking"] if ran.returncode else ["safe", "risky"]), (ran.stderr, report["impacts"])
