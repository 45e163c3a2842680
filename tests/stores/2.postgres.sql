--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: refuse(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE '%', TG_ARGV[0]; END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: api_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.api_keys (
    hash text NOT NULL,
    name text NOT NULL,
    granted text NOT NULL,
    is_revoked bigint NOT NULL,
    made_at bigint NOT NULL
);


--
-- Name: approvals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.approvals (
    token_hash text NOT NULL,
    plan_id text NOT NULL,
    items text NOT NULL,
    approver text NOT NULL,
    channel text NOT NULL,
    rejection text NOT NULL,
    expires_at bigint NOT NULL
);


--
-- Name: approvers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.approvers (
    name text NOT NULL,
    passphrase_hash text NOT NULL
);


--
-- Name: audit; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit (
    sequence bigint NOT NULL,
    at bigint NOT NULL,
    plan_id text NOT NULL,
    event text NOT NULL,
    detail text NOT NULL
);


--
-- Name: audit_sequence_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.audit ALTER COLUMN sequence ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: chats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chats (
    id text NOT NULL,
    body text NOT NULL,
    claimed_until bigint NOT NULL,
    received_at bigint NOT NULL,
    home text NOT NULL
);


--
-- Name: deliveries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.deliveries (
    id text NOT NULL,
    repository text NOT NULL,
    number bigint NOT NULL,
    is_push bigint NOT NULL,
    claim text NOT NULL,
    received_at bigint NOT NULL
);


--
-- Name: journal; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.journal (
    plan_id text NOT NULL,
    item text NOT NULL,
    change_key text NOT NULL,
    step text NOT NULL,
    detail text NOT NULL,
    sent_at bigint NOT NULL,
    claimed_until bigint NOT NULL,
    project text NOT NULL
);


--
-- Name: migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.migrations (
    version bigint NOT NULL
);


--
-- Name: originals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.originals (
    digest text NOT NULL,
    body text NOT NULL
);


--
-- Name: plans; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.plans (
    id text NOT NULL,
    change_key text NOT NULL,
    report_id text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    is_closing bigint NOT NULL,
    stored_at bigint NOT NULL,
    repository text NOT NULL
);


--
-- Name: pulls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pulls (
    repository text NOT NULL,
    number bigint NOT NULL,
    reviewed_head text NOT NULL,
    failures bigint NOT NULL,
    claim text NOT NULL,
    claimed_until bigint NOT NULL
);


--
-- Name: queue; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.queue (
    id text NOT NULL,
    report_id text NOT NULL,
    change_key text NOT NULL,
    title text NOT NULL,
    verdict text NOT NULL,
    summary text NOT NULL,
    repository text NOT NULL,
    place text NOT NULL,
    project text NOT NULL,
    phase text NOT NULL,
    listed_at bigint NOT NULL
);


--
-- Name: reports; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.reports (
    id text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    stored_at bigint NOT NULL,
    repository text NOT NULL
);


--
-- Name: requests; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.requests (
    plan_id text NOT NULL,
    requester text NOT NULL
);


--
-- Name: shared; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.shared (
    name text NOT NULL,
    value text NOT NULL,
    expires_at bigint NOT NULL
);


--
-- Data for Name: api_keys; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.api_keys VALUES ('802a8efee810438ba31f71e83118ea27e4b83dbd56618493178d96349e4bb00d', 'lead', '{"role":"approver","repositories":["acme/*"]}', 0, 1799077576248);


--
-- Data for Name: approvals; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.approvals VALUES ('524798c57165d433e4945e1a208f9005825dec1cfdd4860c6467f3b377e9f084', 'plan-510fa3d383862110104b989a', '["pull_request"]', 'reviewer', 'terminal', '', 1799081175852);
INSERT INTO public.approvals VALUES ('9e03af7fe7c9a39a640339b42e3bffb8b6973864bfe49a1daa6d9ba95d389493', 'plan-29032ddcb631813bb3a18989', '[]', 'reviewer', 'terminal', 'Sales still faxes.', 1799081176209);


--
-- Data for Name: approvers; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.approvers VALUES ('reviewer', '$argon2id$v=19$m=19456,t=2,p=1$AvV0qYy/eDxeP/Pr3ZhMBw$3rP8B5+Z6NCQ/L++HAw60VbEbSTqRn7sFgOCpmMDECA');


--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (1, 1799077575659, 'plan-510fa3d383862110104b989a', 'requested', '{"door":"MCP, from tests","changes":[{"kind":"rename_column","entity":"customers","column":"email","to":"email_address"}],"request":null}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (2, 1799077575661, 'plan-510fa3d383862110104b989a', 'evidence', '{"report":"report-827241383ddb54127784befe","counts":{"broken":2,"stalled":5,"unknown":0,"altered":0,"unaffected":0,"critical":1},"gaps":0,"confidence":"high"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (3, 1799077575662, 'plan-510fa3d383862110104b989a', 'judged', '{"verdict":"critical","passes":false,"findings":["critical-consumer","broken-consumer","pii-column"]}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (4, 1799077575663, 'plan-510fa3d383862110104b989a', 'planned', '{"strategy":"expand_contract","files":[{"path":"db/migrations/V4__rename_customers_email_email_expand.sql","role":"expand","sha256":"15b51e7a9b3f6d3209e2b97de672a059e67d2d535c23e95fadb45b8a7c8d1ab5"},{"path":"db/migrations/V5__rename_customers_email_email_backfill.sql","role":"backfill","sha256":"1daef0f840cc56223fc742a2019ae328e59af38c4a21ec520b8fd6607e829429"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/3_verify.sql","role":"verify","sha256":"2470a93b449945ac7539c3e22e3e1620bdba7faba670e12375d3541076b37d17"},{"path":"db/migrations/V6__rename_customers_email_email_edit.sql","role":"edit","sha256":"0135c925d2da00efc51218882f4fa3ff004c8103f24ea3da6aea1e9eb6acbb1f"},{"path":"analytics/models/staging/staging.yml","role":"edit","sha256":"ccfc6654b3a523cc759e45d068dca1f6a175ed9e7607267a58472de9bc3d1dc1"},{"path":"analytics/models/staging/stg_customers.sql","role":"edit","sha256":"67c2bae6090bd54826ed765f3897c01096f52d8d2d296aaa0e859f42d2277e0e"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql","role":"contract","sha256":"a881e78d6ede24d2ef6a46d410b7ad051e17eb4bb09afaa19694d9f41681226d"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/rollback.sql","role":"rollback","sha256":"a7f252da2690012093f35dfeb2650fac11448840c9be0baaf412bb3ad28bb05f"},{"path":"db/migrations/V5__rename_customers_email_email_backfill.sql.conf","role":"config","sha256":"df378f1cdf71e2b2978274bb51ff7b3dfcb6c670627e072bb5cd6f4c05396b98"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/README.md","role":"doc","sha256":"88d65a3b66477100c751f95ac22faa37e4bae240bfdc7a4942d49c4a9ab38fe3"}],"writes":["pull_request","incident","tag","verdict_tag","link","description","document"]}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (5, 1799077575762, '', 'approver_added', '{"name":"reviewer","by":null}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (6, 1799077575849, 'plan-510fa3d383862110104b989a', 'approved', '{"approver":"reviewer","channel":"terminal","items":["pull_request"]}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (7, 1799077575877, 'plan-510fa3d383862110104b989a', 'judged_again', '{"verdict":"critical","counts":{"broken":2,"stalled":5,"unknown":0,"altered":0,"unaffected":0,"critical":1}}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (8, 1799077575982, 'plan-510fa3d383862110104b989a', 'sending', '{"item":"pull_request","request":"POST /git/trees"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (9, 1799077576054, 'plan-510fa3d383862110104b989a', 'sending', '{"item":"pull_request","request":"POST /git/commits"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (10, 1799077576065, 'plan-510fa3d383862110104b989a', 'committed', '{"commit":"133184ce689997a6ad1b5a8b52ed7eea5a9386e0"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (11, 1799077576066, 'plan-510fa3d383862110104b989a', 'sending', '{"item":"pull_request","request":"POST /git/refs"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (12, 1799077576082, 'plan-510fa3d383862110104b989a', 'sending', '{"item":"pull_request","request":"POST /pulls"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (13, 1799077576111, 'plan-510fa3d383862110104b989a', 'written', '{"item":"pull_request","status":"done","detail":"https://github.example/acme/shop/pull/1","basis":"approved by reviewer"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (14, 1799077576130, 'plan-29032ddcb631813bb3a18989', 'requested', '{"door":"MCP, from tests","changes":[{"kind":"drop_column","entity":"customers","column":"fax"}],"request":null}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (15, 1799077576130, 'plan-29032ddcb631813bb3a18989', 'evidence', '{"report":"report-b201a25891fa0accf245d9f6","counts":{"broken":0,"stalled":0,"unknown":0,"altered":0,"unaffected":7,"critical":0},"gaps":0,"confidence":"high"}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (16, 1799077576130, 'plan-29032ddcb631813bb3a18989', 'judged', '{"verdict":"risky","passes":true,"findings":["destroyed-data"]}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (17, 1799077576131, 'plan-29032ddcb631813bb3a18989', 'planned', '{"strategy":"expand_contract","files":[{"path":"db/migrations/V4__drop_customers_fax_expand.sql","role":"expand","sha256":"9a9d854b71ab645d743ccb6bd62d092500ddb416fb8ee9625f145e1daa5bd1bc"},{"path":"shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql","role":"contract","sha256":"d6a111e1f732caa2026f3ac369a051ad03231d829d7eab30518a89061bc3a4c0"},{"path":"shearpin-plans/drop-customers-fax-a58908ce/rollback.sql","role":"rollback","sha256":"4970cfdc376e6e03a12fb1592941e1d6e72b20fde7fb8a5cb03dc47929508a6a"},{"path":"shearpin-plans/drop-customers-fax-a58908ce/README.md","role":"doc","sha256":"745da36964686c6892f2d9e58b6d8df6da28e401f3b33756652ade48a8fe20ef"}],"writes":["pull_request","incident","tag","verdict_tag","link","description","document"]}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (18, 1799077576206, 'plan-29032ddcb631813bb3a18989', 'rejected', '{"approver":"reviewer","channel":"terminal","reason":"Sales still faxes."}');
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES (19, 1799077576250, '', 'key_added', '{"id":"802a8efee810","name":"lead","grant":{"role":"approver","repositories":["acme/*"]},"is_revoked":false}');


--
-- Data for Name: chats; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: deliveries; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: journal; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.journal VALUES ('plan-510fa3d383862110104b989a', 'pull_request', 'change-da946e7ad52f', 'done', 'https://github.example/acme/shop/pull/1', 1799077576083, 0, '/the/project');


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.migrations VALUES (1);
INSERT INTO public.migrations VALUES (2);


--
-- Data for Name: originals; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.originals VALUES ('5280497c79c5608b4cbd8a0155322213e9e22526c4eecde3dcb5dfb3aa4b8091', '"version: 2\n\nsources:\n  - name: shop\n    schema: public\n    meta:\n      owner: checkout-team\n    tables:\n      - name: customers\n        columns:\n          - name: email\n            tags: [pii]\n      - name: orders\n\nmodels:\n  - name: stg_customers\n    config:\n      meta:\n        owner: analytics-team\n    columns:\n      - name: customer_id\n        data_tests: [unique, not_null]\n      - name: email\n        data_tests: [not_null]\n  - name: stg_orders\n    config:\n      meta:\n        owner: analytics-team\n    columns:\n      - name: customer_id\n        data_tests:\n          - relationships:\n              arguments:\n                to: ref(''stg_customers'')\n                field: customer_id\n"');
INSERT INTO public.originals VALUES ('2f2491d870624973f0c9f7069f480186ccb91790baf210950e8e23ff4c6ccacb', '"select\n    id as customer_id,\n    lower(email) as email,\n    full_name,\n    country,\n    created_at\nfrom {{ source(''shop'', ''customers'') }}\n"');


--
-- Data for Name: plans; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.plans VALUES ('plan-510fa3d383862110104b989a', 'change-da946e7ad52f', 'report-827241383ddb54127784befe', 'rename customers.email to email_address', '{"change_key":"change-da946e7ad52f","title":"rename customers.email to email_address","input":{"sql":{"scripts":[{"file":null,"sql":"ALTER TABLE customers RENAME COLUMN email TO email_address"}],"dialect":null}},"subjects":[{"change":{"kind":"rename_column","entity":"customers","column":"email","to":"email_address"},"id":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","aliases":["customers","source.shop.shop.customers"],"name":"customers","kind":"source","dialect":"postgres","relation":["shop","public","customers"],"file":"analytics/models/staging/staging.yml","owners":["checkout-team"],"data_type":"varchar(255)","column_tags":["pii"],"personal_tags":[],"conversion":null,"is_widening":false,"location":{"line":1,"code":"ALTER TABLE customers RENAME COLUMN email TO email_address"}}],"closes":null,"verdict":"critical","verdict_after_fix":"risky","strategy":"expand_contract","victims":{"receipt_address":"broken","urn:li:chart:(superset,value_by_country)":"stalled","urn:li:dashboard:(superset,customers)":"stalled","urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.customer_value,PROD)":"stalled","urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.stg_customers,PROD)":"broken","urn:li:mlFeature:(customer,lifetime_value)":"stalled","urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)":"stalled"},"critical_owners":{"churn":["growth-team"]},"gaps":[],"rests_on":{},"notes":["Until the contract step, email_address and email can both be read and written. Move consumers to email_address only after the backfill.","The backfill updates every row of \"public\".customers, so its other update triggers fire."],"files":[{"path":"db/migrations/V4__rename_customers_email_email_expand.sql","role":"expand","content":"-- rename customers.email to email_address\n-- Expand: adds the new shape, and keeps the old one working.\n-- shearpin: {\"change\":{\"kind\":\"rename_column\",\"entity\":\"customers\",\"column\":\"email\",\"to\":\"email_address\"},\"dialect\":\"postgres\",\"table\":[\"shop\",\"public\",\"customers\"],\"data_type\":\"varchar(255)\"}\n\nSET LOCAL lock_timeout = ''5s'';\n\nDO $shearpin$\nDECLARE sp_column record; sp_grant record;\nBEGIN\n  SELECT * INTO sp_column FROM pg_attribute WHERE attrelid = ''\"public\".customers''::regclass AND attname = ''email'';\n  IF NOT FOUND OR sp_column.attgenerated <> '''' THEN\n    RAISE EXCEPTION USING MESSAGE = ''\"public\".customers has no such column, or it is generated, which a trigger cannot copy'';\n  END IF;\n  IF EXISTS (SELECT FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = ''\"public\".customers''::regclass AND NOT relispartition) THEN\n    RAISE EXCEPTION USING MESSAGE = ''other tables inherit from \"public\".customers, and would not inherit its trigger'';\n  END IF;\n  EXECUTE ''ALTER TABLE \"public\".customers ADD COLUMN email_address '' || concat(format_type(sp_column.atttypid, sp_column.atttypmod), '' COLLATE '' || nullif(sp_column.attcollation, 0)::regcollation);\n  FOR sp_grant IN SELECT * FROM aclexplode(sp_column.attacl) LOOP\n    EXECUTE format(''GRANT %s (%I) ON %s TO %s%s'', sp_grant.privilege_type, ''email_address'', ''\"public\".customers''::regclass,\n      CASE sp_grant.grantee WHEN 0 THEN ''PUBLIC'' ELSE sp_grant.grantee::regrole::text END,\n      CASE WHEN sp_grant.is_grantable THEN '' WITH GRANT OPTION'' ELSE '''' END);\n  END LOOP;\nEND\n$shearpin$;\n\nCREATE FUNCTION \"public\".shearpin_customers_email_sync() RETURNS trigger LANGUAGE plpgsql AS $shearpin$\n#variable_conflict use_column\nBEGIN\n  -- A write to the new name wins. On an insert, OLD is NULL.\n  IF NEW.email_address::text IS DISTINCT FROM OLD.email_address::text THEN\n    NEW.email := NEW.email_address;\n  ELSE\n    NEW.email_address := NEW.email;\n  END IF;\n  RETURN NEW;\nEND\n$shearpin$;\nCREATE TRIGGER zz_shearpin_email BEFORE INSERT OR UPDATE ON \"public\".customers\n  FOR EACH ROW EXECUTE FUNCTION \"public\".shearpin_customers_email_sync();\n"},{"path":"db/migrations/V5__rename_customers_email_email_backfill.sql","role":"backfill","content":"-- rename customers.email to email_address\n-- Backfill: fills existing rows. Run it outside a transaction; it can be stopped and run again.\n\nDO $shearpin$\nDECLARE sp_page bigint;\nBEGIN\n  FOR sp_page IN 0 .. (\n    SELECT max(pg_relation_size(oid)) / current_setting(''block_size'')::int FROM pg_class\n    WHERE oid = ''\"public\".customers''::regclass OR oid IN (SELECT relid FROM pg_partition_tree(''\"public\".customers''::regclass))\n  ) BY 1000 LOOP\n    SET LOCAL lock_timeout = ''5s'';\n    UPDATE \"public\".customers SET email_address = email\n    WHERE ctid >= format(''(%s,0)'', sp_page)::tid AND ctid < format(''(%s,0)'', sp_page + 1000)::tid\n      AND email_address::text IS DISTINCT FROM (email)::text;\n    COMMIT;\n  END LOOP;\nEND\n$shearpin$;\n"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/3_verify.sql","role":"verify","content":"-- rename customers.email to email_address\n-- Verify: fails if the data is not ready for the contract step.\n\nBEGIN;\n\nSET LOCAL lock_timeout = ''5s'';\n\nDO $shearpin$\nBEGIN\n  IF EXISTS (SELECT FROM \"public\".customers WHERE email_address::text IS DISTINCT FROM (email)::text) THEN\n    RAISE EXCEPTION USING MESSAGE = ''email_address and email differ in some rows of \"public\".customers; run the backfill again'';\n  END IF;\nEND\n$shearpin$;\n\nCOMMIT;\n"},{"path":"db/migrations/V6__rename_customers_email_email_edit.sql","role":"edit","content":"-- rename customers.email to email_address\n-- Moves the views and routines that earlier migrations made to the new shape.\n\nSET LOCAL lock_timeout = ''5s'';\n\nCREATE OR REPLACE FUNCTION receipt_address(order_id bigint) RETURNS text LANGUAGE plpgsql AS $$\nBEGIN\n    RETURN (\n        SELECT c.email_address as email\n        FROM orders o\n        JOIN customers c ON c.id = o.customer_id\n        WHERE o.id = order_id\n    );\nEND\n$$;\n"},{"path":"analytics/models/staging/staging.yml","role":"edit","content":"version: 2\n\nsources:\n  - name: shop\n    schema: public\n    meta:\n      owner: checkout-team\n    tables:\n      - name: customers\n        columns:\n          - name: email_address\n            tags: [pii]\n      - name: orders\n\nmodels:\n  - name: stg_customers\n    config:\n      meta:\n        owner: analytics-team\n    columns:\n      - name: customer_id\n        data_tests: [unique, not_null]\n      - name: email\n        data_tests: [not_null]\n  - name: stg_orders\n    config:\n      meta:\n        owner: analytics-team\n    columns:\n      - name: customer_id\n        data_tests:\n          - relationships:\n              arguments:\n                to: ref(''stg_customers'')\n                field: customer_id\n","replaces":"5280497c79c5608b4cbd8a0155322213e9e22526c4eecde3dcb5dfb3aa4b8091"},{"path":"analytics/models/staging/stg_customers.sql","role":"edit","content":"select\n    id as customer_id,\n    lower(email_address) as email,\n    full_name,\n    country,\n    created_at\nfrom {{ source(''shop'', ''customers'') }}\n","replaces":"2f2491d870624973f0c9f7069f480186ccb91790baf210950e8e23ff4c6ccacb"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql","role":"contract","content":"-- rename customers.email to email_address\n-- Contract: removes the old shape. Run it only once every consumer has moved; the rollback ends here.\n-- shearpin: {\"change\":{\"kind\":\"rename_column\",\"entity\":\"customers\",\"column\":\"email\",\"to\":\"email_address\"},\"dialect\":\"postgres\",\"table\":[\"shop\",\"public\",\"customers\"],\"data_type\":\"varchar(255)\"}\n\nBEGIN;\n\nSET LOCAL lock_timeout = ''5s'';\n\nDROP TRIGGER zz_shearpin_email ON \"public\".customers;\nDROP FUNCTION \"public\".shearpin_customers_email_sync();\n\nDO $shearpin$\nBEGIN\n  IF EXISTS (\n    SELECT FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid\n    WHERE refobjid = ''\"public\".customers''::regclass AND attname = ''email_address'' AND classid <> ''pg_rewrite''::regclass\n  ) THEN\n    RAISE EXCEPTION USING MESSAGE = ''an index, a constraint or a default was made on the stand-in \"public\".customers.email_address; drop it, and make it again after this step'';\n  END IF;\nEND\n$shearpin$;\n\nALTER TABLE \"public\".customers RENAME COLUMN email TO shearpin_real_column;\nALTER TABLE \"public\".customers RENAME COLUMN email_address TO shearpin_stand_in_column;\n\nDO $shearpin$\nDECLARE sp_view pg_class; sp_views pg_class[] := ''{}''; sp_scripts text[] := ''{}''; sp_remade regclass; sp_grant record;\nBEGIN\n  FOR sp_view IN\n    WITH RECURSIVE reader (oid, depth) AS (\n      SELECT ev_class, 1 FROM pg_depend\n      JOIN pg_rewrite ON pg_rewrite.oid = objid AND classid = ''pg_rewrite''::regclass\n      JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid\n      WHERE refobjid = ''\"public\".customers''::regclass AND attname IN (''shearpin_stand_in_column'')\n      UNION\n      SELECT ev_class, depth + 1 FROM reader\n      JOIN pg_depend ON refobjid = reader.oid AND classid = ''pg_rewrite''::regclass\n      JOIN pg_rewrite ON pg_rewrite.oid = objid AND ev_class <> reader.oid\n    )\n    SELECT pg_class.* FROM pg_class JOIN (SELECT oid, max(depth) AS depth FROM reader GROUP BY oid) AS deepest USING (oid)\n    ORDER BY depth DESC\n  LOOP\n    IF sp_view.relkind <> ''v'' OR sp_view.relhastriggers\n      OR (SELECT count(*) FROM pg_rewrite WHERE ev_class = sp_view.oid) > 1\n      OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = sp_view.oid AND (attacl IS NOT NULL OR atthasdef))\n    THEN\n      RAISE EXCEPTION ''% is materialized, or has triggers, rules, defaults or column grants; drop it first, and make it again afterwards'', sp_view.oid::regclass;\n    END IF;\n    sp_views := sp_view || sp_views;\n    sp_scripts := concat(\n      format(''CREATE VIEW %s %s AS %s'', sp_view.oid::regclass, ''WITH ('' || array_to_string(sp_view.reloptions, '', '') || '')'', replace(replace(pg_get_viewdef(sp_view.oid), ''shearpin_real_column'', quote_ident(''email_address'')), ''shearpin_stand_in_column'', quote_ident(''email_address''))),\n      format(''ALTER VIEW %s OWNER TO %s;'', sp_view.oid::regclass, sp_view.relowner::regrole),\n      format(''COMMENT ON VIEW %s IS %L;'', sp_view.oid::regclass, obj_description(sp_view.oid, ''pg_class'')),\n      (SELECT string_agg(format(''COMMENT ON COLUMN %s.%I IS %L;'', attrelid::regclass, attname, col_description(attrelid, attnum)), '''')\n       FROM pg_attribute WHERE attrelid = sp_view.oid)\n    ) || sp_scripts;\n    EXECUTE format(''DROP VIEW %s'', sp_view.oid::regclass);\n  END LOOP;\n\n  ALTER TABLE \"public\".customers DROP COLUMN shearpin_stand_in_column;\n  ALTER TABLE \"public\".customers RENAME COLUMN shearpin_real_column TO email_address;\n\n  FOR sp_index IN 1 .. cardinality(sp_views) LOOP\n  EXECUTE sp_scripts[sp_index];\n  sp_remade := format(''%s.%I'', sp_views[sp_index].relnamespace::regnamespace, sp_views[sp_index].relname);\n  FOR sp_grant IN SELECT DISTINCT grantee FROM pg_class, aclexplode(relacl) WHERE oid = sp_remade AND grantee <> relowner LOOP\n    EXECUTE format(''REVOKE ALL ON %s FROM %s'', sp_remade, CASE sp_grant.grantee WHEN 0 THEN ''PUBLIC'' ELSE sp_grant.grantee::regrole::text END);\n  END LOOP;\n  FOR sp_grant IN SELECT * FROM aclexplode(sp_views[sp_index].relacl) LOOP\n    EXECUTE format(''GRANT %s ON %s TO %s%s'', sp_grant.privilege_type, sp_remade,\n      CASE sp_grant.grantee WHEN 0 THEN ''PUBLIC'' ELSE sp_grant.grantee::regrole::text END,\n      CASE WHEN sp_grant.is_grantable THEN '' WITH GRANT OPTION'' ELSE '''' END);\n  END LOOP;\n  END LOOP;\nEND\n$shearpin$;\n\nCOMMIT;\n"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/rollback.sql","role":"rollback","content":"-- rename customers.email to email_address\n-- Rollback: undoes every step before the contract.\n\nBEGIN;\n\nSET LOCAL lock_timeout = ''5s'';\n\nCREATE OR REPLACE FUNCTION receipt_address(order_id bigint) RETURNS text LANGUAGE plpgsql AS $$\nBEGIN\n    RETURN (\n        SELECT c.email\n        FROM orders o\n        JOIN customers c ON c.id = o.customer_id\n        WHERE o.id = order_id\n    );\nEND\n$$;\n\nDROP TRIGGER zz_shearpin_email ON \"public\".customers;\nDROP FUNCTION \"public\".shearpin_customers_email_sync();\n\nALTER TABLE \"public\".customers DROP COLUMN email_address;\n\nCOMMIT;\n"},{"path":"db/migrations/V5__rename_customers_email_email_backfill.sql.conf","role":"config","content":"executeInTransaction=false\n"},{"path":"shearpin-plans/rename-customers-email-email-6e7ad52f/README.md","role":"doc","content":"# rename customers.email to email_address\n\n## Impact\n\n**Verdict: critical** (blocked). Consumers: 2 broken, 5 stalled (1 critical). Confidence: high.\n\n### Changes\n\n- `rename customers.email to email_address`\n\n### Findings\n\n- **critical** `critical-consumer`: 1 critical consumer would stop: churn. Ship the change in stages, and agree the dates with the owners of these assets.\n- **breaking** `broken-consumer`: 2 consumers would break: receipt_address, stg_customers. Fix these consumers in the same change, or keep the old shape until they have moved.\n- **risky** `pii-column` `line 1`: customers.email is marked pii. Carry its tags and masking to the column that replaces it, and to any copy that is kept.\n\n### Consumers\n\n| consumer | effect | why | where | owners |\n|---|---|---|---|---|\n| `churn` ml_model | stalled, **critical** | it is built from lifetime_value, which is stalled |  | growth-team |\n| `receipt_address` function | broken | customers.email is renamed to email_address | `db/migrations/V3__receipts.sql:4` (select) |  |\n| `stg_customers` model | broken | customers.email is renamed to email_address | `analytics/models/staging/stg_customers.sql:3` (select) | analytics-team |\n| `customer_value` model | stalled | it is built from stg_customers, which is broken |  | analytics-team |\n| `Lifetime value by country` chart | stalled | it is built from customer_value, which is stalled |  |  |\n| `lifetime_value` ml_feature | stalled | it is built from customer_value, which is stalled |  |  |\n| `Customers dashboard` dashboard | stalled | it is built from Lifetime value by country, which is stalled |  | growth-team |\n\n```mermaid\nflowchart LR\n  r0[\"rename customers.email to email_address\"]:::changed\n  r0 --> n0[\"receipt_address<br>broken\"]:::broken\n  r0 --> n1[\"stg_customers<br>broken\"]:::broken\n  n1 --> n2[\"customer_value<br>stalled\"]:::stalled\n  n2 --> n3[\"Lifetime value by country<br>stalled\"]:::stalled\n  n3 --> n4[\"Customers dashboard<br>stalled\"]:::stalled\n  n2 --> n5[\"lifetime_value<br>stalled\"]:::stalled\n  n5 --> n6[\"churn<br>stalled, critical\"]:::stalled\n  classDef changed fill:#dbeafe,stroke:#1d4ed8,color:#111\n  classDef broken fill:#fecaca,stroke:#b91c1c,color:#111\n  classDef stalled fill:#fed7aa,stroke:#c2410c,color:#111\n  classDef unknown fill:#e5e7eb,stroke:#4b5563,color:#111\n  classDef altered fill:#fef08a,stroke:#a16207,color:#111\n```\n\n### Whom to ask\n\n- analytics-team: stg_customers, customer_value\n- checkout-team: customers\n- growth-team: churn, Customers dashboard\n\n## After the fix\n\nWith this plan''s edits made, and its contract step run: **Verdict: risky** (passes). Consumers: 5 unaffected. Confidence: high.\n\n## Rollout\n\n1. Run `db/migrations/V4__rename_customers_email_email_expand.sql`.\n2. Run `db/migrations/V5__rename_customers_email_email_backfill.sql`, outside a transaction. It can be stopped and run again.\n3. Run `shearpin-plans/rename-customers-email-email-6e7ad52f/3_verify.sql`. It fails if the data is not ready.\n4. Run or deploy `db/migrations/V6__rename_customers_email_email_edit.sql`, `analytics/models/staging/staging.yml`, `analytics/models/staging/stg_customers.sql`.\n5. Move or confirm the consumers, nearest first: receipt_address, stg_customers.\n6. Once `shearpin status` says that the change is ready, run `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql` has run, `shearpin-plans/rename-customers-email-email-6e7ad52f/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n\n### For a person\n\n- Until the contract step, email_address and email can both be read and written. Move consumers to email_address only after the backfill.\n- The backfill updates every row of \"public\".customers, so its other update triggers fire.\n"}],"writes":[{"id":"pull_request","target":"a pull request from shearpin/rename-customers-email-email-6e7ad52f on acme/shop, into its default branch, for review by checkout-team, analytics-team, growth-team","action":{"kind":"pull_request","branch":"shearpin/rename-customers-email-email-6e7ad52f","title":"Migration: rename customers.email to email_address","body":"## Impact\n\n**Verdict: critical** (blocked). Consumers: 2 broken, 5 stalled (1 critical). Confidence: high.\n\n### Changes\n\n- `rename customers.email to email_address`\n\n### Findings\n\n- **critical** `critical-consumer`: 1 critical consumer would stop: churn. Ship the change in stages, and agree the dates with the owners of these assets.\n- **breaking** `broken-consumer`: 2 consumers would break: receipt_address, stg_customers. Fix these consumers in the same change, or keep the old shape until they have moved.\n- **risky** `pii-column` `line 1`: customers.email is marked pii. Carry its tags and masking to the column that replaces it, and to any copy that is kept.\n\n### Consumers\n\n| consumer | effect | why | where | owners |\n|---|---|---|---|---|\n| `churn` ml_model | stalled, **critical** | it is built from lifetime_value, which is stalled |  | growth-team |\n| `receipt_address` function | broken | customers.email is renamed to email_address | `db/migrations/V3__receipts.sql:4` (select) |  |\n| `stg_customers` model | broken | customers.email is renamed to email_address | `analytics/models/staging/stg_customers.sql:3` (select) | analytics-team |\n| `customer_value` model | stalled | it is built from stg_customers, which is broken |  | analytics-team |\n| `Lifetime value by country` chart | stalled | it is built from customer_value, which is stalled |  |  |\n| `lifetime_value` ml_feature | stalled | it is built from customer_value, which is stalled |  |  |\n| `Customers dashboard` dashboard | stalled | it is built from Lifetime value by country, which is stalled |  | growth-team |\n\n```mermaid\nflowchart LR\n  r0[\"rename customers.email to email_address\"]:::changed\n  r0 --> n0[\"receipt_address<br>broken\"]:::broken\n  r0 --> n1[\"stg_customers<br>broken\"]:::broken\n  n1 --> n2[\"customer_value<br>stalled\"]:::stalled\n  n2 --> n3[\"Lifetime value by country<br>stalled\"]:::stalled\n  n3 --> n4[\"Customers dashboard<br>stalled\"]:::stalled\n  n2 --> n5[\"lifetime_value<br>stalled\"]:::stalled\n  n5 --> n6[\"churn<br>stalled, critical\"]:::stalled\n  classDef changed fill:#dbeafe,stroke:#1d4ed8,color:#111\n  classDef broken fill:#fecaca,stroke:#b91c1c,color:#111\n  classDef stalled fill:#fed7aa,stroke:#c2410c,color:#111\n  classDef unknown fill:#e5e7eb,stroke:#4b5563,color:#111\n  classDef altered fill:#fef08a,stroke:#a16207,color:#111\n```\n\n### Whom to ask\n\n- analytics-team: stg_customers, customer_value\n- checkout-team: customers\n- growth-team: churn, Customers dashboard\n\n## After the fix\n\nWith this plan''s edits made, and its contract step run: **Verdict: risky** (passes). Consumers: 5 unaffected. Confidence: high.\n\n## Rollout\n\n1. Run `db/migrations/V4__rename_customers_email_email_expand.sql`.\n2. Run `db/migrations/V5__rename_customers_email_email_backfill.sql`, outside a transaction. It can be stopped and run again.\n3. Run `shearpin-plans/rename-customers-email-email-6e7ad52f/3_verify.sql`. It fails if the data is not ready.\n4. Run or deploy `db/migrations/V6__rename_customers_email_email_edit.sql`, `analytics/models/staging/staging.yml`, `analytics/models/staging/stg_customers.sql`.\n5. Move or confirm the consumers, nearest first: receipt_address, stg_customers.\n6. Once `shearpin status` says that the change is ready, run `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql` has run, `shearpin-plans/rename-customers-email-email-6e7ad52f/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n\n### For a person\n\n- Until the contract step, email_address and email can both be read and written. Move consumers to email_address only after the backfill.\n- The backfill updates every row of \"public\".customers, so its other update triggers fire.\n","reviewers":["checkout-team","analytics-team","growth-team"]}},{"id":"incident","target":"an incident on customers, in DataHub, which is not configured","action":{"kind":"incident","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)"],"title":"Schema change: rename customers.email to email_address","description":"**Verdict: critical** (blocked). Consumers: 2 broken, 5 stalled (1 critical). Confidence: high.\n\n### Changes\n\n- `rename customers.email to email_address`\n\n### Findings\n\n- **critical** `critical-consumer`: 1 critical consumer would stop: churn. Ship the change in stages, and agree the dates with the owners of these assets.\n- **breaking** `broken-consumer`: 2 consumers would break: receipt_address, stg_customers. Fix these consumers in the same change, or keep the old shape until they have moved.\n- **risky** `pii-column` `line 1`: customers.email is marked pii. Carry its tags and masking to the column that replaces it, and to any copy that is kept.\n\n### Consumers\n\n| consumer | effect | why | where | owners |\n|---|---|---|---|---|\n| `churn` ml_model | stalled, **critical** | it is built from lifetime_value, which is stalled |  | growth-team |\n| `receipt_address` function | broken | customers.email is renamed to email_address | `db/migrations/V3__receipts.sql:4` (select) |  |\n| `stg_customers` model | broken | customers.email is renamed to email_address | `analytics/models/staging/stg_customers.sql:3` (select) | analytics-team |\n| `customer_value` model | stalled | it is built from stg_customers, which is broken |  | analytics-team |\n| `Lifetime value by country` chart | stalled | it is built from customer_value, which is stalled |  |  |\n| `lifetime_value` ml_feature | stalled | it is built from customer_value, which is stalled |  |  |\n| `Customers dashboard` dashboard | stalled | it is built from Lifetime value by country, which is stalled |  | growth-team |\n\n### Whom to ask\n\n- analytics-team: stg_customers, customer_value\n- checkout-team: customers\n- growth-team: churn, Customers dashboard\n\nShearpin change-da946e7ad52f","priority":"CRITICAL"}},{"id":"tag","target":"the tag shearpin-pending-change on 4 assets, in DataHub, which is not configured","action":{"kind":"tag","tag":"shearpin-pending-change","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","receipt_address","urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.stg_customers,PROD)","urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)"],"replaces":null}},{"id":"verdict_tag","target":"the tag shearpin-blocked on 1 changed asset, in DataHub, which is not configured","action":{"kind":"tag","tag":"shearpin-blocked","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)"],"replaces":"shearpin-approved"}},{"id":"link","target":"a link to the pull request on customers, in DataHub, which is not configured","action":{"kind":"link","urn":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","label":"Migration: rename customers.email to email_address","url":"{{pull_request_url}}"}},{"id":"description","target":"the rollout, as a marked block in the description of customers, in DataHub, which is not configured","action":{"kind":"describe","notes":[{"urn":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","column":null,"text":"<!-- shearpin change-da946e7ad52f -->\n**Pending schema change:** rename customers.email to email_address\n\n## Rollout\n\n1. Run `db/migrations/V4__rename_customers_email_email_expand.sql`.\n2. Run `db/migrations/V5__rename_customers_email_email_backfill.sql`, outside a transaction. It can be stopped and run again.\n3. Run `shearpin-plans/rename-customers-email-email-6e7ad52f/3_verify.sql`. It fails if the data is not ready.\n4. Run or deploy `db/migrations/V6__rename_customers_email_email_edit.sql`, `analytics/models/staging/staging.yml`, `analytics/models/staging/stg_customers.sql`.\n5. Move or confirm the consumers, nearest first: receipt_address, stg_customers.\n6. Once `shearpin status` says that the change is ready, run `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql` has run, `shearpin-plans/rename-customers-email-email-6e7ad52f/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n<!-- end shearpin change-da946e7ad52f -->"}]}},{"id":"document","target":"a document with the analysis, on customers, in DataHub, which is not configured","action":{"kind":"document","title":"Schema change: rename customers.email to email_address","text":"Asked for through {{door}}. Pull request: {{pull_request_url}}\n\n**Verdict: critical** (blocked). Consumers: 2 broken, 5 stalled (1 critical). Confidence: high.\n\n### Changes\n\n- `rename customers.email to email_address`\n\n### Findings\n\n- **critical** `critical-consumer`: 1 critical consumer would stop: churn. Ship the change in stages, and agree the dates with the owners of these assets.\n- **breaking** `broken-consumer`: 2 consumers would break: receipt_address, stg_customers. Fix these consumers in the same change, or keep the old shape until they have moved.\n- **risky** `pii-column` `line 1`: customers.email is marked pii. Carry its tags and masking to the column that replaces it, and to any copy that is kept.\n\n### Consumers\n\n| consumer | effect | why | where | owners |\n|---|---|---|---|---|\n| `churn` ml_model | stalled, **critical** | it is built from lifetime_value, which is stalled |  | growth-team |\n| `receipt_address` function | broken | customers.email is renamed to email_address | `db/migrations/V3__receipts.sql:4` (select) |  |\n| `stg_customers` model | broken | customers.email is renamed to email_address | `analytics/models/staging/stg_customers.sql:3` (select) | analytics-team |\n| `customer_value` model | stalled | it is built from stg_customers, which is broken |  | analytics-team |\n| `Lifetime value by country` chart | stalled | it is built from customer_value, which is stalled |  |  |\n| `lifetime_value` ml_feature | stalled | it is built from customer_value, which is stalled |  |  |\n| `Customers dashboard` dashboard | stalled | it is built from Lifetime value by country, which is stalled |  | growth-team |\n\n### Whom to ask\n\n- analytics-team: stg_customers, customer_value\n- checkout-team: customers\n- growth-team: churn, Customers dashboard\n\n## Rollout\n\n1. Run `db/migrations/V4__rename_customers_email_email_expand.sql`.\n2. Run `db/migrations/V5__rename_customers_email_email_backfill.sql`, outside a transaction. It can be stopped and run again.\n3. Run `shearpin-plans/rename-customers-email-email-6e7ad52f/3_verify.sql`. It fails if the data is not ready.\n4. Run or deploy `db/migrations/V6__rename_customers_email_email_edit.sql`, `analytics/models/staging/staging.yml`, `analytics/models/staging/stg_customers.sql`.\n5. Move or confirm the consumers, nearest first: receipt_address, stg_customers.\n6. Once `shearpin status` says that the change is ready, run `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/rename-customers-email-email-6e7ad52f/5_contract.sql` has run, `shearpin-plans/rename-customers-email-email-6e7ad52f/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)"]}}],"destinations":{"datahub":null,"github":{"api_url":"http://127.0.0.1:43051","name":"acme/shop","base":null,"prefix":""}},"has_free_text":false}', 0, 1799077575655, 'acme/shop');
INSERT INTO public.plans VALUES ('plan-29032ddcb631813bb3a18989', 'change-3c2fa58908ce', 'report-b201a25891fa0accf245d9f6', 'drop customers.fax', '{"change_key":"change-3c2fa58908ce","title":"drop customers.fax","input":{"sql":{"scripts":[{"file":null,"sql":"ALTER TABLE customers DROP COLUMN fax"}],"dialect":null}},"subjects":[{"change":{"kind":"drop_column","entity":"customers","column":"fax"},"id":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","aliases":["customers","source.shop.shop.customers"],"name":"customers","kind":"source","dialect":"postgres","relation":["shop","public","customers"],"file":"analytics/models/staging/staging.yml","owners":["checkout-team"],"data_type":"varchar(32)","column_tags":[],"personal_tags":[],"conversion":null,"is_widening":false,"location":{"line":1,"code":"ALTER TABLE customers DROP COLUMN fax"}}],"closes":null,"verdict":"risky","verdict_after_fix":"risky","strategy":"expand_contract","victims":{},"critical_owners":{},"gaps":[],"rests_on":{},"notes":["The contract step keeps the data in \"public\".shearpin_customers_fax_kept, which only its owner can read. Drop that once nobody needs it."],"files":[{"path":"db/migrations/V4__drop_customers_fax_expand.sql","role":"expand","content":"-- drop customers.fax\n-- Expand: adds the new shape, and keeps the old one working.\n-- shearpin: {\"change\":{\"kind\":\"drop_column\",\"entity\":\"customers\",\"column\":\"fax\"},\"dialect\":\"postgres\",\"table\":[\"shop\",\"public\",\"customers\"],\"data_type\":\"varchar(32)\"}\n\nSET LOCAL lock_timeout = ''5s'';\n\nDO $shearpin$\nDECLARE sp_column record; sp_relaxed boolean;\nBEGIN\n  SELECT * INTO STRICT sp_column FROM pg_attribute WHERE attrelid = ''\"public\".customers''::regclass AND attname = ''fax'';\n  -- Writers must be able to leave the column out before it goes.\n  sp_relaxed := sp_column.attnotnull AND NOT sp_column.atthasdef AND sp_column.attidentity = ''''\n    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = ''\"public\".customers''::regclass AND contype = ''p'' AND sp_column.attnum = ANY (conkey));\n  IF sp_relaxed THEN\n    ALTER TABLE \"public\".customers ALTER COLUMN fax DROP NOT NULL;\n  END IF;\n  EXECUTE format(''COMMENT ON %s IS %L'', ''COLUMN \"public\".customers.fax'', concat(CASE WHEN sp_relaxed THEN ''[Deprecated: to be dropped. It was NOT NULL.] '' ELSE ''[Deprecated: to be dropped.] '' END, col_description(''\"public\".customers''::regclass, sp_column.attnum)));\nEND\n$shearpin$;\n"},{"path":"shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql","role":"contract","content":"-- drop customers.fax\n-- Contract: removes the old shape. Run it only once every consumer has moved; the rollback ends here.\n-- shearpin: {\"change\":{\"kind\":\"drop_column\",\"entity\":\"customers\",\"column\":\"fax\"},\"dialect\":\"postgres\",\"table\":[\"shop\",\"public\",\"customers\"],\"data_type\":\"varchar(32)\"}\n\nBEGIN;\n\nSET LOCAL lock_timeout = ''5s'';\n\nDO $shearpin$\nDECLARE sp_columns text; sp_grant record;\nBEGIN\n  -- With no other key to find a row by, whole rows are kept.\n  SELECT string_agg(quote_ident(attname), '', '' ORDER BY attnum) || '', '' || quote_ident(''fax'') INTO sp_columns FROM pg_attribute\n  WHERE attrelid = ''\"public\".customers''::regclass AND attname <> ''fax'' AND attnum IN (SELECT unnest(conkey) FROM pg_constraint WHERE conrelid = ''\"public\".customers''::regclass AND contype = ''p'');\n  LOCK TABLE \"public\".customers IN ACCESS EXCLUSIVE MODE;\n  EXECUTE format(''CREATE TABLE %s AS SELECT %s FROM %s'', ''\"public\".shearpin_customers_fax_kept'', coalesce(sp_columns, ''*''), ''\"public\".customers''::regclass);\n  FOR sp_grant IN SELECT DISTINCT grantee FROM pg_class, aclexplode(relacl) WHERE oid = ''\"public\".shearpin_customers_fax_kept''::text::regclass AND grantee <> relowner LOOP\n    EXECUTE format(''REVOKE ALL ON %s FROM %s'', ''\"public\".shearpin_customers_fax_kept''::text::regclass, CASE sp_grant.grantee WHEN 0 THEN ''PUBLIC'' ELSE sp_grant.grantee::regrole::text END);\n  END LOOP;\n  FOR sp_grant IN SELECT * FROM aclexplode(NULL::aclitem[]) LOOP\n    EXECUTE format(''GRANT %s ON %s TO %s%s'', sp_grant.privilege_type, ''\"public\".shearpin_customers_fax_kept''::text::regclass,\n      CASE sp_grant.grantee WHEN 0 THEN ''PUBLIC'' ELSE sp_grant.grantee::regrole::text END,\n      CASE WHEN sp_grant.is_grantable THEN '' WITH GRANT OPTION'' ELSE '''' END);\n  END LOOP;\nEND\n$shearpin$;\n\nALTER TABLE \"public\".customers DROP COLUMN fax;\n\nCOMMIT;\n"},{"path":"shearpin-plans/drop-customers-fax-a58908ce/rollback.sql","role":"rollback","content":"-- drop customers.fax\n-- Rollback: undoes every step before the contract.\n\nBEGIN;\n\nSET LOCAL lock_timeout = ''5s'';\n\nDO $shearpin$\nDECLARE sp_column record;\nBEGIN\n  SELECT * INTO STRICT sp_column FROM pg_attribute WHERE attrelid = ''\"public\".customers''::regclass AND attname = ''fax'';\n  IF starts_with(col_description(''\"public\".customers''::regclass, sp_column.attnum), ''[Deprecated: to be dropped. It was NOT NULL.] '') THEN\n    ALTER TABLE \"public\".customers ALTER COLUMN fax SET NOT NULL;\n  END IF;\n  EXECUTE format(''COMMENT ON %s IS %L'', ''COLUMN \"public\".customers.fax'', nullif(replace(replace(col_description(''\"public\".customers''::regclass, sp_column.attnum), ''[Deprecated: to be dropped.] '', ''''), ''[Deprecated: to be dropped. It was NOT NULL.] '', ''''), ''''));\nEND\n$shearpin$;\n\nCOMMIT;\n"},{"path":"shearpin-plans/drop-customers-fax-a58908ce/README.md","role":"doc","content":"# drop customers.fax\n\n## Impact\n\n**Verdict: risky** (passes). Consumers: 7 unaffected. Confidence: high.\n\n### Changes\n\n- `drop customers.fax`\n\n### Findings\n\n- **risky** `destroyed-data` `line 1`: To drop customers.fax destroys its data. Keep a copy before it goes, as the generated migration does.\n\n### Whom to ask\n\n- checkout-team: customers\n\n## Rollout\n\n1. Run `db/migrations/V4__drop_customers_fax_expand.sql`.\n2. Once `shearpin status` says that the change is ready, run `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql` has run, `shearpin-plans/drop-customers-fax-a58908ce/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n\n### For a person\n\n- The contract step keeps the data in \"public\".shearpin_customers_fax_kept, which only its owner can read. Drop that once nobody needs it.\n"}],"writes":[{"id":"pull_request","target":"a pull request from shearpin/drop-customers-fax-a58908ce on acme/shop, into its default branch, for review by checkout-team","action":{"kind":"pull_request","branch":"shearpin/drop-customers-fax-a58908ce","title":"Migration: drop customers.fax","body":"## Impact\n\n**Verdict: risky** (passes). Consumers: 7 unaffected. Confidence: high.\n\n### Changes\n\n- `drop customers.fax`\n\n### Findings\n\n- **risky** `destroyed-data` `line 1`: To drop customers.fax destroys its data. Keep a copy before it goes, as the generated migration does.\n\n### Whom to ask\n\n- checkout-team: customers\n\n## Rollout\n\n1. Run `db/migrations/V4__drop_customers_fax_expand.sql`.\n2. Once `shearpin status` says that the change is ready, run `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql` has run, `shearpin-plans/drop-customers-fax-a58908ce/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n\n### For a person\n\n- The contract step keeps the data in \"public\".shearpin_customers_fax_kept, which only its owner can read. Drop that once nobody needs it.\n","reviewers":["checkout-team"]}},{"id":"incident","target":"an incident on customers, in DataHub, which is not configured","action":{"kind":"incident","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)"],"title":"Schema change: drop customers.fax","description":"**Verdict: risky** (passes). Consumers: 7 unaffected. Confidence: high.\n\n### Changes\n\n- `drop customers.fax`\n\n### Findings\n\n- **risky** `destroyed-data` `line 1`: To drop customers.fax destroys its data. Keep a copy before it goes, as the generated migration does.\n\n### Whom to ask\n\n- checkout-team: customers\n\nShearpin change-3c2fa58908ce","priority":"LOW"}},{"id":"tag","target":"the tag shearpin-pending-change on 1 asset, in DataHub, which is not configured","action":{"kind":"tag","tag":"shearpin-pending-change","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)"],"replaces":null}},{"id":"verdict_tag","target":"the tag shearpin-approved on 1 changed asset, in DataHub, which is not configured","action":{"kind":"tag","tag":"shearpin-approved","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)"],"replaces":"shearpin-blocked"}},{"id":"link","target":"a link to the pull request on customers, in DataHub, which is not configured","action":{"kind":"link","urn":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","label":"Migration: drop customers.fax","url":"{{pull_request_url}}"}},{"id":"description","target":"the rollout, as a marked block in the description of customers, in DataHub, which is not configured","action":{"kind":"describe","notes":[{"urn":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","column":null,"text":"<!-- shearpin change-3c2fa58908ce -->\n**Pending schema change:** drop customers.fax\n\n## Rollout\n\n1. Run `db/migrations/V4__drop_customers_fax_expand.sql`.\n2. Once `shearpin status` says that the change is ready, run `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql` has run, `shearpin-plans/drop-customers-fax-a58908ce/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n<!-- end shearpin change-3c2fa58908ce -->"}]}},{"id":"document","target":"a document with the analysis, on customers, in DataHub, which is not configured","action":{"kind":"document","title":"Schema change: drop customers.fax","text":"Asked for through {{door}}. Pull request: {{pull_request_url}}\n\n**Verdict: risky** (passes). Consumers: 7 unaffected. Confidence: high.\n\n### Changes\n\n- `drop customers.fax`\n\n### Findings\n\n- **risky** `destroyed-data` `line 1`: To drop customers.fax destroys its data. Keep a copy before it goes, as the generated migration does.\n\n### Whom to ask\n\n- checkout-team: customers\n\n## Rollout\n\n1. Run `db/migrations/V4__drop_customers_fax_expand.sql`.\n2. Once `shearpin status` says that the change is ready, run `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql`.\n\n## Rollback\n\nUntil `shearpin-plans/drop-customers-fax-a58908ce/2_contract.sql` has run, `shearpin-plans/drop-customers-fax-a58908ce/rollback.sql` undoes everything and loses nothing. After that it no longer applies.\n","urns":["urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)"]}}],"destinations":{"datahub":null,"github":{"api_url":"http://127.0.0.1:43051","name":"acme/shop","base":null,"prefix":""}},"has_free_text":false}', 0, 1799077576128, 'acme/shop');


--
-- Data for Name: pulls; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: queue; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.queue VALUES ('report-4bc4b163de0c36b7584623b4', 'report-4bc4b163de0c36b7584623b4', '', 'add orders.note text', 'safe', '12 unaffected', 'acme/shop', 'acme/shop', '/the/project', 'analysis', 1799077575620);
INSERT INTO public.queue VALUES ('plan-510fa3d383862110104b989a', 'report-827241383ddb54127784befe', 'change-da946e7ad52f', 'rename customers.email to email_address', 'critical', '2 broken, 5 stalled (1 critical)', 'acme/shop', 'acme/shop', '/the/project', 'written', 1799077575663);
INSERT INTO public.queue VALUES ('plan-29032ddcb631813bb3a18989', 'report-b201a25891fa0accf245d9f6', 'change-3c2fa58908ce', 'drop customers.fax', 'risky', '7 unaffected', 'acme/shop', 'acme/shop', '/the/project', 'planned', 1799077576131);


--
-- Data for Name: reports; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.reports VALUES ('report-4bc4b163de0c36b7584623b4', 'add orders.note text', '{"verdict":"safe","passes":true,"confidence":"high","limits":[],"changes":[{"kind":"add_column","entity":"orders","column":"note","to":"text"}],"subjects":[{"change":{"kind":"add_column","entity":"orders","column":"note","to":"text"},"id":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)","aliases":["orders","source.shop.shop.orders"],"name":"orders","kind":"source","dialect":"postgres","relation":["shop","public","orders"],"file":"analytics/models/staging/staging.yml","owners":["checkout-team"],"data_type":null,"column_tags":[],"personal_tags":[],"conversion":null,"is_widening":false,"location":{"line":1,"code":"ALTER TABLE orders ADD COLUMN note text"}}],"counts":{"broken":0,"stalled":0,"unknown":0,"altered":0,"unaffected":12,"critical":0},"findings":[],"gaps":[],"impacts":[],"exposure":[],"blind_spots":[],"history":[]}', 1799077575617, 'acme/shop');
INSERT INTO public.reports VALUES ('report-827241383ddb54127784befe', 'rename customers.email to email_address', '{"verdict":"critical","passes":false,"confidence":"high","limits":[],"changes":[{"kind":"rename_column","entity":"customers","column":"email","to":"email_address"}],"subjects":[{"change":{"kind":"rename_column","entity":"customers","column":"email","to":"email_address"},"id":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","aliases":["customers","source.shop.shop.customers"],"name":"customers","kind":"source","dialect":"postgres","relation":["shop","public","customers"],"file":"analytics/models/staging/staging.yml","owners":["checkout-team"],"data_type":"varchar(255)","column_tags":["pii"],"personal_tags":[],"conversion":null,"is_widening":false,"location":{"line":1,"code":"ALTER TABLE customers RENAME COLUMN email TO email_address"}}],"counts":{"broken":2,"stalled":5,"unknown":0,"altered":0,"unaffected":0,"critical":1},"findings":[{"rule":"critical-consumer","level":"critical","reason":"1 critical consumer would stop: churn.","advice":"Ship the change in stages, and agree the dates with the owners of these assets."},{"rule":"broken-consumer","level":"breaking","reason":"2 consumers would break: receipt_address, stg_customers.","advice":"Fix these consumers in the same change, or keep the old shape until they have moved."},{"rule":"pii-column","level":"risky","reason":"customers.email is marked pii.","advice":"Carry its tags and masking to the column that replaces it, and to any copy that is kept.","line":1,"code":"ALTER TABLE customers RENAME COLUMN email TO email_address"}],"gaps":[],"impacts":[{"id":"receipt_address","name":"receipt_address","type":"function","effect":"broken","reason":"customers.email is renamed to email_address","evidence":"sql","criticality":"normal","hops":1,"via":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","owners":[],"uses":[{"column":"email","clause":"select","kind":"read","confidence":"high","file":"db/migrations/V3__receipts.sql","line":4,"code":"SELECT c.email"}]},{"id":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.stg_customers,PROD)","aliases":["model.shop.stg_customers"],"name":"stg_customers","type":"model","effect":"broken","reason":"customers.email is renamed to email_address","evidence":"sql","criticality":"normal","hops":1,"via":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","owners":["analytics-team"],"uses":[{"column":"email","clause":"select","kind":"read","confidence":"high","file":"analytics/models/staging/stg_customers.sql","line":3,"code":"lower(email) as email,"}]},{"id":"urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)","name":"churn","type":"ml_model","effect":"stalled","reason":"it is built from lifetime_value, which is stalled","evidence":"table_lineage","criticality":"critical","hops":4,"via":"urn:li:mlFeature:(customer,lifetime_value)","owners":["growth-team"],"uses":[]},{"id":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.customer_value,PROD)","aliases":["model.shop.customer_value"],"name":"customer_value","type":"model","effect":"stalled","reason":"it is built from stg_customers, which is broken","evidence":"sql","criticality":"normal","hops":2,"via":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.stg_customers,PROD)","owners":["analytics-team"],"uses":[]},{"id":"urn:li:chart:(superset,value_by_country)","name":"Lifetime value by country","type":"chart","effect":"stalled","reason":"it is built from customer_value, which is stalled","evidence":"table_lineage","criticality":"normal","hops":3,"via":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.customer_value,PROD)","owners":[],"uses":[]},{"id":"urn:li:mlFeature:(customer,lifetime_value)","name":"lifetime_value","type":"ml_feature","effect":"stalled","reason":"it is built from customer_value, which is stalled","evidence":"table_lineage","criticality":"normal","hops":3,"via":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.analytics.customer_value,PROD)","owners":[],"uses":[]},{"id":"urn:li:dashboard:(superset,customers)","name":"Customers dashboard","type":"dashboard","effect":"stalled","reason":"it is built from Lifetime value by country, which is stalled","evidence":"table_lineage","criticality":"normal","hops":4,"via":"urn:li:chart:(superset,value_by_country)","owners":["growth-team"],"uses":[]}],"exposure":[],"blind_spots":[],"history":[]}', 1799077575652, 'acme/shop');
INSERT INTO public.reports VALUES ('report-b201a25891fa0accf245d9f6', 'drop customers.fax', '{"verdict":"risky","passes":true,"confidence":"high","limits":[],"changes":[{"kind":"drop_column","entity":"customers","column":"fax"}],"subjects":[{"change":{"kind":"drop_column","entity":"customers","column":"fax"},"id":"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.customers,PROD)","aliases":["customers","source.shop.shop.customers"],"name":"customers","kind":"source","dialect":"postgres","relation":["shop","public","customers"],"file":"analytics/models/staging/staging.yml","owners":["checkout-team"],"data_type":"varchar(32)","column_tags":[],"personal_tags":[],"conversion":null,"is_widening":false,"location":{"line":1,"code":"ALTER TABLE customers DROP COLUMN fax"}}],"counts":{"broken":0,"stalled":0,"unknown":0,"altered":0,"unaffected":7,"critical":0},"findings":[{"rule":"destroyed-data","level":"risky","reason":"To drop customers.fax destroys its data.","advice":"Keep a copy before it goes, as the generated migration does.","line":1,"code":"ALTER TABLE customers DROP COLUMN fax"}],"gaps":[],"impacts":[],"exposure":[],"blind_spots":[],"history":[]}', 1799077576125, 'acme/shop');


--
-- Data for Name: requests; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: shared; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Name: audit_sequence_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.audit_sequence_seq', 19, true);


--
-- Name: api_keys api_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (hash);


--
-- Name: approvals approvals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (token_hash);


--
-- Name: approvers approvers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.approvers
    ADD CONSTRAINT approvers_pkey PRIMARY KEY (name);


--
-- Name: audit audit_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (sequence);


--
-- Name: chats chats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chats
    ADD CONSTRAINT chats_pkey PRIMARY KEY (id);


--
-- Name: deliveries deliveries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);


--
-- Name: journal journal_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (plan_id, item);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: originals originals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.originals
    ADD CONSTRAINT originals_pkey PRIMARY KEY (digest);


--
-- Name: plans plans_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (id);


--
-- Name: pulls pulls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_pkey PRIMARY KEY (repository, number);


--
-- Name: queue queue_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (id);


--
-- Name: reports reports_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.reports
    ADD CONSTRAINT reports_pkey PRIMARY KEY (id);


--
-- Name: requests requests_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (plan_id, requester);


--
-- Name: shared shared_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.shared
    ADD CONSTRAINT shared_pkey PRIMARY KEY (name);


--
-- Name: approvals_by_plan; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_by_plan ON public.approvals USING btree (plan_id);


--
-- Name: audit_by_plan; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_by_plan ON public.audit USING btree (plan_id);


--
-- Name: chats_waiting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chats_waiting ON public.chats USING btree (received_at) WHERE (body <> ''::text);


--
-- Name: deliveries_by_pull; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX deliveries_by_pull ON public.deliveries USING btree (repository, number, claim);


--
-- Name: deliveries_waiting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX deliveries_waiting ON public.deliveries USING btree (received_at) WHERE (claim <> 'done'::text);


--
-- Name: journal_by_change; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX journal_by_change ON public.journal USING btree (change_key, item);


--
-- Name: journal_claimed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX journal_claimed ON public.journal USING btree (claimed_until) WHERE (claimed_until > 0);


--
-- Name: plans_by_change; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX plans_by_change ON public.plans USING btree (change_key);


--
-- Name: plans_by_report; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX plans_by_report ON public.plans USING btree (report_id);


--
-- Name: queue_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX queue_by_age ON public.queue USING btree (listed_at);


--
-- Name: queue_by_change; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX queue_by_change ON public.queue USING btree (change_key, listed_at);


--
-- Name: queue_by_place; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX queue_by_place ON public.queue USING btree (repository, place);


--
-- Name: reports_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX reports_by_age ON public.reports USING btree (stored_at);


--
-- Name: audit audit_is_never_edited; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER audit_is_never_edited BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit FOR EACH STATEMENT EXECUTE FUNCTION public.refuse('the audit record is append-only');


--
-- Name: plans plans_are_never_edited; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER plans_are_never_edited BEFORE UPDATE ON public.plans FOR EACH STATEMENT EXECUTE FUNCTION public.refuse('a plan is immutable');


--
-- PostgreSQL database dump complete
--


