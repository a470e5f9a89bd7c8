"""Where S3 is and who asks, found as AWS's own tools find it. The native store calls this."""

import os
import re
import threading
from typing import Any

from feedline import _core
from feedline.storage.storage import checked_endpoint

# botocore renews credentials a quarter of an hour before they expire, if it is asked by then.
_RENEWABLE_S, _LASTING_S = 60, float("inf")
# An instance's service may only have been busy. Asking it in vain takes seconds.
_MISSING_S = 600
_DEFAULT_REGION = "us-east-1"
# Without botocore, these would be passed over in silence.
_OTHER_VARIABLES = (
    *("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
)

# By the environment that they were found in. Asking an instance's or a role's service takes time.
_sessions: dict[tuple[tuple[str, str], ...], Any] = {}
_lock = threading.Lock()


def _forget_in_child() -> None:
    global _lock
    _lock = threading.Lock()
    _sessions.clear()


os.register_at_fork(after_in_child=_forget_in_child)


def find_account(endpoint: str, renew: bool) -> _core.Account | str:
    """Text is the cause of a failure, with its remedy."""
    endpoint = endpoint or _variable("AWS_ENDPOINT_URL_S3") or _variable("AWS_ENDPOINT_URL")
    region = _variable("AWS_REGION") or _variable("AWS_DEFAULT_REGION")
    token = _variable("AWS_SECURITY_TOKEN") or _variable("AWS_SESSION_TOKEN")
    keys = (_variable("AWS_ACCESS_KEY_ID"), _variable("AWS_SECRET_ACCESS_KEY"), token)
    has_files = _has_file("AWS_CONFIG_FILE", "config") or _has_file(
        "AWS_SHARED_CREDENTIALS_FILE", "credentials"
    )
    try:
        if bool(keys[0]) != bool(keys[1]):
            raise ValueError("Only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
        # Importing botocore takes a good part of a second, and it would add nothing here.
        if keys[0] and not has_files:
            return _account(endpoint, region, "", keys, _LASTING_S)
        try:
            return _with_botocore(endpoint, region, renew)
        except ImportError:
            if not keys[0] and (has_files or any(map(_variable, _OTHER_VARIABLES))):
                return "AWS profiles and roles need botocore. Install it: pip install botocore"
            return _account(endpoint, region, "", keys, _LASTING_S)
    except ValueError as error:
        return f"{error}. Check the AWS settings"


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _has_file(variable: str, name: str) -> bool:
    return os.path.isfile(os.path.expanduser(_variable(variable) or f"~/.aws/{name}"))


def _with_botocore(endpoint: str, region: str, renew: bool) -> _core.Account:
    import botocore.exceptions
    import botocore.session

    environment = tuple(sorted(each for each in os.environ.items() if each[0].startswith("AWS_")))
    try:
        with _lock:
            if renew or environment not in _sessions:
                _sessions.clear()
                _sessions[environment] = botocore.session.Session()
            session = _sessions[environment]
            profile = session.get_scoped_config()
            found = session.get_credentials()
            keys = tuple(found.get_frozen_credentials())[:3] if found else ("", "", "")
    except botocore.exceptions.ProfileNotFound as error:
        raise ValueError(str(error)) from None
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
        # Its text may hold what a credential program has printed.
        raise ValueError(
            f"botocore found no usable credentials ({type(error).__name__}). "
            "`aws sts get-caller-identity` shows why"
        ) from None
    services = session.full_config.get("services", {}).get(profile.get("services"), {})
    own = _section(services, "s3").get("endpoint_url") or profile.get("endpoint_url", "")
    valid_s = _RENEWABLE_S if hasattr(found, "refresh_needed") else _LASTING_S
    if found is None:
        valid_s = _MISSING_S
    return _account(
        endpoint or own,
        region or profile.get("region", ""),
        _section(profile, "s3").get("addressing_style", ""),
        tuple(key or "" for key in keys),
        valid_s,
    )


def _section(settings: dict[str, Any], name: str) -> dict[str, str]:
    found = settings.get(name)
    return found if isinstance(found, dict) else {}


def _account(
    endpoint: str, region: str, style: str, keys: tuple[str, ...], valid_s: float
) -> _core.Account:
    # All of these go into headers.
    if not re.fullmatch(r"[A-Za-z0-9_-]*", region):
        raise ValueError(f"The AWS region {region!r} is no region's name")
    if not all(key.isascii() and key.isprintable() for key in keys):
        raise ValueError("The AWS credentials hold a line break, or a character outside ASCII")
    access_key, secret_key, session_token = keys
    return _core.Account(
        checked_endpoint(endpoint, "The S3 endpoint") if endpoint else "",
        _DEFAULT_REGION if region in ("", "aws-global") else region,
        style == "virtual" or (not endpoint and style != "path"),
        access_key,
        secret_key,
        session_token,
        valid_s,
    )
