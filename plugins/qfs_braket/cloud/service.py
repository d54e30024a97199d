"""Reaches Amazon Braket in a region, and turns its errors into those of qfs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions as aws
from braket.aws import AwsSession

from qfs.backends import Rejected, TryLater

ARN = re.compile(r"arn:aws[a-z-]*:braket:(?P<region>[a-z0-9-]*):\d*:(?P<kind>[\w-]+)/[\w./-]+")
_BUSY = ("ThrottlingException", "ServiceQuotaExceededException", "SlowDown")
_LOG_IN = "Set or renew your AWS credentials, with `aws configure` or `aws sso login`."


def connect(profile: str | None, region: str | None, bucket: str | None) -> AwsSession:
    region = region or boto3.Session(profile_name=profile).region_name or "us-east-1"
    boto = boto3.Session(profile_name=profile, region_name=region)
    return AwsSession(boto, default_bucket=bucket)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except aws.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if status == 429 or status >= 500 or error.response["Error"].get("Code") in _BUSY:
            raise TryLater(f"Amazon Braket is busy ({error}).") from None
        cure = f" {_LOG_IN}" if status in (401, 403) or "Expired" in str(error) else ""
        raise Rejected(
            f"Amazon Braket refused the request ({error}).{_reasons(error.response)}{cure}"
        ) from None
    except (aws.ConnectionError, aws.HTTPClientError, aws.IncompleteReadError) as error:
        raise TryLater(f"Amazon Braket is out of reach ({error}).") from None
    except (aws.NoCredentialsError, aws.TokenRetrievalError, aws.SSOError) as error:
        raise Rejected(f"{error}. {_LOG_IN}") from None


def _reasons(response: Mapping[str, Any]) -> str:
    """The message for a refused program set only says that it is invalid. This says why."""
    programs: dict[str, int] = {}
    for failure in response.get("programSetValidationFailures", ()):
        for reason in failure.get("errors", ()):
            programs.setdefault(reason.rstrip("."), failure["programIndex"])
    return "".join(f" Program {at}: {reason}." for reason, at in list(programs.items())[:3])
