"""Every setting, from the environment. docs/reference/configuration.md describes them."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port
from platformdirs import user_data_dir

from agentchat import scaled
from agentchat.environment import Environment, stored_secret
from apps import llm
from apps.demo import isolation
from apps.forges import hosts as forges

django_stubs_ext.monkeypatch()  # lets annotations such as ModelAdmin[User] be evaluated

MB = 2**20

# A wheel carries templates and static files inside the package; a checkout keeps them beside it.
_package = Path(__file__).resolve().parent
BASE_DIR = _package if (_package / "templates").is_dir() else _package.parent

DEMO = isolation.active

_env = Environment()
if not DEMO:
    _env.add_file(BASE_DIR / ".env")
AGENTCHAT_DATA_DIR = _env.private_folder("AGENTCHAT_DATA_DIR", user_data_dir("agentchat"))
_env.add_file(AGENTCHAT_DATA_DIR / ".env")

# The model

ANTHROPIC_API_KEY = _env.text("ANTHROPIC_API_KEY")
ANTHROPIC_BASE_URL = _env.url("ANTHROPIC_BASE_URL")
ANTHROPIC_WORKSPACE_ID = _env.text("ANTHROPIC_WORKSPACE_ID")
AGENTCHAT_CLOUD = _env.choice("AGENTCHAT_CLOUD", "bedrock", "vertex", "foundry")
AGENTCHAT_CLOUD_MODELS = _env.pairs("AGENTCHAT_CLOUD_MODELS", "claude-sonnet-5-6=my-deployment")
AGENTCHAT_MODEL = _env.text("AGENTCHAT_MODEL", "claude-sonnet-5-6")
AGENTCHAT_FAST_MODEL = _env.text("AGENTCHAT_FAST_MODEL", "claude-haiku-5-5")
AGENTCHAT_STRONG_MODEL = _env.text("AGENTCHAT_STRONG_MODEL", "claude-opus-5-6")
AGENTCHAT_PRICES = _env.prices("AGENTCHAT_PRICES")
AGENTCHAT_CONTEXT_WINDOW = _env.number("AGENTCHAT_CONTEXT_WINDOW", 0)
AGENTCHAT_MAX_OUTPUT_TOKENS = _env.number("AGENTCHAT_MAX_OUTPUT_TOKENS", 128_000)
AGENTCHAT_EFFORT = _env.choice("AGENTCHAT_EFFORT", *llm.EFFORTS, "default") or "high"
AGENTCHAT_EFFORTS = _env.choices("AGENTCHAT_EFFORTS", *llm.EFFORTS) or list(llm.EFFORTS)
_configured = [AGENTCHAT_MODEL, AGENTCHAT_STRONG_MODEL, AGENTCHAT_FAST_MODEL]
_usual = _configured if DEMO else [*_configured, *AGENTCHAT_PRICES, *llm.KNOWN_MODELS]
AGENTCHAT_MODELS = list(dict.fromkeys(_env.items("AGENTCHAT_MODELS") or _usual))
if _unpriced := set(AGENTCHAT_MODELS) - {*_configured, *llm.Price.table(AGENTCHAT_PRICES)}:
    raise ImproperlyConfigured(
        f"AGENTCHAT_MODELS names {min(_unpriced)!r}, which has no price, so budgets and caps "
        "would not hold. Give it one in AGENTCHAT_PRICES, such as 0/0 if it is free."
    )
AGENTCHAT_MAX_ITERATIONS = _env.number("AGENTCHAT_MAX_ITERATIONS", 0)
AGENTCHAT_RETRIES = _env.number("AGENTCHAT_RETRIES", 4)
AGENTCHAT_OVERLOAD_RETRIES = _env.number(
    "AGENTCHAT_OVERLOAD_RETRIES", AGENTCHAT_RETRIES if _env.text("AGENTCHAT_RETRIES") else 15
)
AGENTCHAT_RETRY_MS = _env.number("AGENTCHAT_RETRY_MS", 1000)
AGENTCHAT_RETRY_MAX_SECONDS = _env.number("AGENTCHAT_RETRY_MAX_SECONDS", 120)

# Plans

AGENTCHAT_PLAN_BUDGET_USD = _env.dollars("AGENTCHAT_PLAN_BUDGET_USD", 5)
AGENTCHAT_PARALLEL_STEPS = _env.number("AGENTCHAT_PARALLEL_STEPS", 16)
AGENTIC_CHAT_ENABLE_PLAN_SYNTHESIS_LLM = _env.flag("AGENTIC_CHAT_ENABLE_PLAN_SYNTHESIS_LLM")

# Providers

AGENTCHAT_PROVIDER_TOOLS = _env.number("AGENTCHAT_PROVIDER_TOOLS", 20)
AGENTCHAT_PROVIDER_SECONDS = _env.number("AGENTCHAT_PROVIDER_SECONDS", 60)

# Calendars and their invitations

AGENTCHAT_CALDAV_SERVERS = _env.urls("AGENTCHAT_CALDAV_SERVERS")
EMAIL_HOST = _env.text("EMAIL_HOST")
EMAIL_USE_TLS = _env.flag("EMAIL_USE_TLS")
EMAIL_USE_SSL = _env.flag("EMAIL_USE_SSL")
EMAIL_PORT = _env.port("EMAIL_PORT", 465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_HOST_USER = _env.text("EMAIL_HOST_USER")
EMAIL_HOST_PASSWORD = _env.text("EMAIL_HOST_PASSWORD")
DEFAULT_FROM_EMAIL = _env.mailbox("DEFAULT_FROM_EMAIL", "agentchat@localhost")
if EMAIL_USE_TLS and EMAIL_USE_SSL:
    raise ImproperlyConfigured("Set EMAIL_USE_TLS or EMAIL_USE_SSL, not both.")

# Workspaces and commands

AGENTCHAT_SOURCE_ROOTS = _env.folders("AGENTCHAT_SOURCE_ROOTS")
AGENTCHAT_WRITABLE_ROOTS = _env.folders("AGENTCHAT_WRITABLE_ROOTS")
AGENTCHAT_GIT_HOSTS = _env.items(
    "AGENTCHAT_GIT_HOSTS", "github.com, gitlab.com, bitbucket.org, codeberg.org"
)
AGENTCHAT_FORGES: dict[str, str] = {}
for _item in _env.items("AGENTCHAT_FORGES"):
    _forge, _, _kind = map(str.strip, _item.lower().partition("="))
    if _kind not in forges.KINDS or _forge not in map(str.lower, AGENTCHAT_GIT_HOSTS):
        raise ImproperlyConfigured(
            "AGENTCHAT_FORGES must list host=kind, with a host from AGENTCHAT_GIT_HOSTS and one "
            f"of {', '.join(forges.KINDS)}, not {_item!r}."
        )
    AGENTCHAT_FORGES[_forge] = _kind
AGENTCHAT_NETWORK_HOSTS = _env.hosts("AGENTCHAT_NETWORK_HOSTS")
AGENTCHAT_ONLY_ADMINS_ALLOW_HOSTS = _env.flag("AGENTCHAT_ONLY_ADMINS_ALLOW_HOSTS")
AGENTCHAT_SANDBOX = _env.choice(
    "AGENTCHAT_SANDBOX", "bubblewrap", "landlock", "sandbox-exec", "none"
)

# Limits

AGENTCHAT_RUNS_PER_USER = _env.number("AGENTCHAT_RUNS_PER_USER", 0)
AGENTCHAT_MESSAGE_CHARACTERS = _env.number("AGENTCHAT_MESSAGE_CHARACTERS", 200_000)
AGENTCHAT_RESULT_CHARACTERS = _env.number("AGENTCHAT_RESULT_CHARACTERS", 30_000)
AGENTCHAT_UPLOAD_MB = _env.number("AGENTCHAT_UPLOAD_MB", 25)
AGENTCHAT_UPLOAD_FILES = _env.number("AGENTCHAT_UPLOAD_FILES", 20)
AGENTCHAT_SOURCE_MB = _env.number("AGENTCHAT_SOURCE_MB", 1024)
AGENTCHAT_QUOTA_MB = _env.number("AGENTCHAT_QUOTA_MB", 20_480)
AGENTCHAT_CLONE_SECONDS = _env.number("AGENTCHAT_CLONE_SECONDS", 300)
AGENTCHAT_SETUP_SECONDS = _env.number("AGENTCHAT_SETUP_SECONDS", 1800)
AGENTCHAT_COMMAND_SECONDS = _env.number("AGENTCHAT_COMMAND_SECONDS", 120)
AGENTCHAT_COMMAND_MAX_SECONDS = _env.number("AGENTCHAT_COMMAND_MAX_SECONDS", 1800)
AGENTCHAT_COMMAND_MEMORY_MB = _env.number("AGENTCHAT_COMMAND_MEMORY_MB", 4096)
AGENTCHAT_COMMAND_SHARED_MB = _env.number("AGENTCHAT_COMMAND_SHARED_MB", 1024)
AGENTCHAT_COMMAND_PROCESSES = _env.number("AGENTCHAT_COMMAND_PROCESSES", 1024)
AGENTCHAT_COMMAND_FILE_MB = _env.number("AGENTCHAT_COMMAND_FILE_MB", 1024)
AGENTCHAT_COMMAND_LOG_MB = _env.number("AGENTCHAT_COMMAND_LOG_MB", 100)
# Escaped for JSON or a form, one character takes up to 12 bytes.
DATA_UPLOAD_MAX_MEMORY_SIZE = 12 * AGENTCHAT_MESSAGE_CHARACTERS + MB
DATA_UPLOAD_MAX_NUMBER_FILES = AGENTCHAT_UPLOAD_FILES
MAX_REQUEST_BYTES = AGENTCHAT_UPLOAD_FILES * AGENTCHAT_UPLOAD_MB * MB + DATA_UPLOAD_MAX_MEMORY_SIZE

# Runs. The four functions are the only calls that go up through the layers.

AGENTCHAT_LEASE_SECONDS = _env.number("AGENTCHAT_LEASE_SECONDS", 30)
AGENTCHAT_KEEP_SUB_AGENT_EVENTS = _env.flag("AGENTCHAT_KEEP_SUB_AGENT_EVENTS", True)
AGENTCHAT_DRAIN_SECONDS = _env.number("AGENTCHAT_DRAIN_SECONDS", 20)
AGENTCHAT_DISPATCH = "apps.workers.embedded.dispatch"
AGENTCHAT_NOTIFY = "apps.workers.hints.notify"
AGENTCHAT_ALERT = "apps.workers.hints.alert"
AGENTCHAT_PREPARE = "apps.workers.hints.prepare"
CHANNEL_LAYERS = {"default": {"BACKEND": "apps.workers.layer.Layer", "CONFIG": {}}}

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": AGENTCHAT_DATA_DIR / "agentchat.sqlite3",
        "CONN_MAX_AGE": None,  # a connection is slow to open, and holds no lock at rest
        "OPTIONS": {
            # A deferred transaction that turns into a write fails at once under load.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA synchronous = NORMAL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Security

DEBUG = False
SECRET_KEY = _env.text("AGENTCHAT_SECRET_KEY") or stored_secret(AGENTCHAT_DATA_DIR / "secret_key")
AGENTCHAT_URL = _env.origin("AGENTCHAT_URL")
_url = urlsplit(AGENTCHAT_URL)
_host = split_domain_port(_url.netloc)[0]
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [_host])]
CSRF_TRUSTED_ORIGINS = [AGENTCHAT_URL] if AGENTCHAT_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _url.scheme == "https"
SECURE_SSL_REDIRECT = _url.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _url.netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$"]
    # A browser applies it to every port, so on localhost it would break every other local site.
    SECURE_HSTS_SECONDS = 0 if _host == "localhost" else 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# Cookies ignore ports, so stock names would clash with other Django apps on localhost.
SESSION_COOKIE_NAME = "agentchat_demo_session" if DEMO else "agentchat_session"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: [NONE] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{
            name: [SELF]
            for name in ("script-src", "style-src", "img-src", "connect-src", "form-action")
        },
        "frame-src": [SELF],  # for previews, which bring a stricter policy of their own
    }
}

# Scaled mode

DATABASE_URL, REDIS_URL = _env.text("DATABASE_URL"), _env.text("REDIS_URL")
AGENTCHAT_WORKER_RUNS = _env.number("AGENTCHAT_WORKER_RUNS", 100)
AGENTCHAT_DATABASE_CONNECTIONS = _env.number("AGENTCHAT_DATABASE_CONNECTIONS", 20)
SCALED = scaled.is_on(DATABASE_URL, REDIS_URL)
if SCALED:
    REDIS_URL = scaled.redis(REDIS_URL)
    DATABASES["default"] = scaled.database(
        DATABASE_URL,
        # Two stay with the sockets' threads.
        connections=max(AGENTCHAT_DATABASE_CONNECTIONS, 3),
        lease_seconds=AGENTCHAT_LEASE_SECONDS,
        name=scaled.session_name(stored_secret(AGENTCHAT_DATA_DIR / "folder_id"), SECRET_KEY),
    )
    AGENTCHAT_DISPATCH = "apps.workers.scaled.tasks.dispatch"
    CHANNEL_LAYERS = {
        "default": {"BACKEND": "apps.workers.scaled.layer.Layer", "CONFIG": {"url": REDIS_URL}}
    }

# Accounts

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
AXES_FAILURE_LIMIT = _env.number("AGENTCHAT_LOGIN_FAILURES", 5)
AXES_COOLOFF_TIME = timedelta(minutes=_env.number("AGENTCHAT_LOCKOUT_MINUTES", 15))
# By address alone, one person's typing would lock out everyone behind the same proxy.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False

# Single sign-on

AGENTCHAT_OIDC_ISSUER = _env.url("AGENTCHAT_OIDC_ISSUER")
AGENTCHAT_OIDC_CLIENT_ID = _env.text("AGENTCHAT_OIDC_CLIENT_ID")
AGENTCHAT_OIDC_CLIENT_SECRET = _env.text("AGENTCHAT_OIDC_CLIENT_SECRET")
AGENTCHAT_OIDC_DOMAINS = [name.lower().lstrip("@") for name in _env.items("AGENTCHAT_OIDC_DOMAINS")]
AGENTCHAT_OIDC_GROUPS = _env.items("AGENTCHAT_OIDC_GROUPS")
AGENTCHAT_OIDC_GROUPS_CLAIM = _env.text("AGENTCHAT_OIDC_GROUPS_CLAIM", "groups")
AGENTCHAT_OIDC_SCOPES = _env.items("AGENTCHAT_OIDC_SCOPES", "email, profile")
AGENTCHAT_OIDC_NEW_USER_GROUPS = _env.items("AGENTCHAT_OIDC_NEW_USER_GROUPS")
AGENTCHAT_OIDC_NEW_USER_CAP_USD = _env.dollars("AGENTCHAT_OIDC_NEW_USER_CAP_USD", 50)
_client = (AGENTCHAT_OIDC_ISSUER, AGENTCHAT_OIDC_CLIENT_ID, AGENTCHAT_OIDC_CLIENT_SECRET)
if any(_client) or AGENTCHAT_OIDC_DOMAINS or AGENTCHAT_OIDC_GROUPS:
    from agentchat import sign_on

    sign_on.check(*_client, AGENTCHAT_OIDC_DOMAINS, AGENTCHAT_OIDC_GROUPS)

# Django

# The demo comes first, so that its `serve` and its templates take the place of the usual ones.
_demo_templates = [Path(isolation.__file__).with_name("overrides")] if DEMO else []
INSTALLED_APPS = [
    *(["apps.demo"] if DEMO else []),
    "apps.web",
    "apps.workers",
    "apps.replays",
    "apps.metrics",
    "apps.diagnosis",
    "apps.schedules",
    "apps.inbox",
    "apps.team",
    "apps.saved_plans",
    "apps.pull_requests",
    "apps.delivery",
    "apps.projects",
    "apps.changes",
    "apps.profiles",
    "apps.plans",
    "apps.calendars",
    "apps.connectors",
    "apps.runs",
    "apps.audit",
    "apps.contexts",
    "apps.installation",
    "apps.accounts",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
]
MIDDLEWARE = [
    *(["apps.web.middleware.SpareFromRedirect"] if SECURE_SSL_REDIRECT else []),
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "apps.api.errors.JsonErrors",
    "apps.web.middleware.MakeRoom",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "apps.web.middleware.LoginRequired",
    "apps.web.middleware.UserTimeZone",
    "apps.web.middleware.ExplainRefusals",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "agentchat.urls"
ASGI_APPLICATION = "agentchat.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [*_demo_templates, BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["apps.web.templatetags.ui", "django.templatetags.static"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "apps.web.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "filters": {"paths": {"()": "agentchat.logs.HideSecretPaths"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["paths"]},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "apps": {
            "level": (_env.choice("AGENTCHAT_LOG", "debug", "info", "warning") or "info").upper()
        },
        "django.request": {"level": "ERROR"},
        # Its warnings quote events.
        "caldav": {"handlers": ["nowhere"], "propagate": False},
    },
}

# Last, when every setting has been read. `serve` names these, as most are misspellings.
UNUSED_SETTINGS = _env.unused("AGENTCHAT_")
