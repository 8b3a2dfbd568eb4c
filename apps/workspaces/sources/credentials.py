"""The files that usually hold credentials."""

import re
from fnmatch import translate
from pathlib import Path

from apps.workspaces import paths

_FOLDERS = {".ssh", ".aws", ".azure", ".gnupg", ".kube"}
_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd"),
    *(".git-credentials", ".vault-token", ".s3cfg", ".dockercfg", "kubeconfig"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"),
    *("*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("credentials", "credentials.json", "credentials.toml", "*_credentials.json"),
    *("client_secret*.json", "service[-_]account*.json"),
    *("secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
    *("*.tfstate", "*.tfstate.backup", "*.tfvars"),
)
_FILE = re.compile("|".join(map(translate, _FILES)))
_PATHS = ("/.docker/config.json", "/gh/hosts.yml")
_EXAMPLES = {"example", "sample", "template", "dist"}
# The second is how a key in binary form begins.
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY|\A\x30[\x81\x82]")
_PEM_BYTES = 2**20


def is_credential(source: Path, path: str) -> bool:
    """The source's own name counts too, since it may be .ssh."""
    whole = f"/{source.name}/{path}".lower()
    *folders, name = whole.split("/")
    if _FOLDERS.intersection(folders) or whole.endswith(_PATHS):
        return True
    words = name.split(".")
    # An example to fill in, such as .env.example, holds none.
    if _FILE.match(name) and not ("env" in words and _EXAMPLES.intersection(words)):
        return True
    # Certificates have the same ending as keys. They are public, and a project may need them.
    return name.endswith(".pem") and bool(_PRIVATE_KEY.search(paths.read(source, path, _PEM_BYTES)))
