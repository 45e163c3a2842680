"""What a release ships: the bundle for Claude Desktop, its entry for the registry, and the crate."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tomllib
import zipfile

from support import BINARY, ROOT
from support.browser import Visitor
from support.product import PASSPHRASE, Session

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]


def test_the_bundle_starts_from_its_form_and_takes_the_passphrase(shop, tmp_path):
    binaries, unpacked = tmp_path / "binaries", tmp_path / "Claude Extensions"
    binaries.mkdir()
    shutil.copy(BINARY, binaries / "shearpin-linux")
    for name in ("shearpin-darwin", "shearpin.exe"):
        (binaries / name).touch()
    env = os.environ | {"PATH": f"{ROOT}/target/node/node_modules/.bin:{os.environ['PATH']}"}
    command = [ROOT / "packaging/bundle", binaries, tmp_path, "acme/shearpin"]
    subprocess.run([ROOT / "target/conda/bin/shellcheck", command[0]], check=True)
    assert subprocess.run([*command, "v9.9.9"], env=env, check=False).returncode == 2
    subprocess.run([*command, f"v{VERSION}"], env=env, check=True)

    entry = json.loads((tmp_path / "server.json").read_text())
    [package] = entry["packages"]
    assert (entry["name"], entry["version"]) == ("io.github.acme/shearpin", VERSION) and len(entry["description"]) <= 100
    assert package["identifier"] == f"https://github.com/acme/shearpin/releases/download/v{VERSION}/shearpin.mcpb"
    assert package["fileSha256"] == hashlib.sha256((tmp_path / "shearpin.mcpb").read_bytes()).hexdigest()

    subprocess.run(["mcpb", "unpack", tmp_path / "shearpin.mcpb", unpacked], env=env, check=True)
    with zipfile.ZipFile(tmp_path / "shearpin.mcpb") as bundle:
        manifest = json.loads(bundle.read("manifest.json"))
    config, form = manifest["server"]["mcp_config"], manifest["user_config"]
    assert {name for name, field in form.items() if field.get("sensitive")} == {"passphrase", "datahub_token", "github_token"}
    # The other fields are left as placeholders, as a client may leave those that are not filled in.
    given = {"${__dirname}": str(unpacked), "${user_config.project}": str(shop.root), "${user_config.passphrase}": PASSPHRASE}

    def filled(text):
        return re.sub(r"\$\{[\w.]+\}", lambda found: given.get(found[0], found[0]), text)

    start = [filled(config["platform_overrides"]["linux"]["command"]), *map(filled, config["args"])]
    variables = shop.env | {name: filled(value) for name, value in config["env"].items()}
    variables |= {"GITHUB_REPOSITORY": "acme/shop", "GITHUB_TOKEN": "unused", "GITHUB_API_URL": "http://127.0.0.1:1"}
    with subprocess.Popen(start, env=variables, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        agent = Session(process, None)
        plan = agent.call("generate_migration", sql="ALTER TABLE customers DROP COLUMN email")
        url = agent.call("open_fix_pr", plan_id=plan["plan_id"])["review_url"].split("/changes")[0]
        assert plan["verdict"] == "critical" and Visitor(url).send("/sign-in", {"secret": PASSPHRASE}).status == 303


def test_the_crate_holds_every_file_that_is_compiled_in():
    listed = subprocess.run(["cargo", "package", "--list", "--allow-dirty"], cwd=ROOT, capture_output=True, text=True, check=True)
    needed = {path for path in ROOT.glob("src/**/*.rs")}
    for path in list(needed):
        needed |= {(path.parent / name).resolve() for name in re.findall(r'include_str!\("([^"]+)"\)', path.read_text())}
    needed |= set(ROOT.glob("tools/*.md")) | set(ROOT.glob("prompts/*.md"))
    assert needed <= {ROOT / line for line in listed.stdout.splitlines()}
