import pytest

from feedline.redact import redact_command


@pytest.mark.parametrize(
    "command",
    [
        ["--token", "s3cr3t"],
        ["--hf-token=s3cr3t"],
        ["--password", "two s3cr3t words"],
        ["--wandb_api_key", "s3cr3t"],
        ["env", "AWS_SECRET_ACCESS_KEY=s3cr3t"],
        ["logger.api_key=s3cr3t"],
        ["https://me:s3cr3t@example.com/a.tar"],
        ["--data=https://example.com/a.tar?X-Amz-Expires=9&X-Amz-Signature=s3cr3t"],
        ["sh", "-c", "HF_TOKEN='a s3cr3t' python a.py --api-key s3cr3t"],
        ["pipe:curl -H 'Authorization: Bearer s3cr3t' https://example.com"],
        ["--config", '{"token": "s3cr3t"}'],
        ["hf_s3cr3ts3cr3ts3cr3t"],
    ],
)
def test_secrets_are_hidden(command):
    redacted = " ".join(redact_command(command))
    assert "s3cr3t" not in redacted
    assert "REDACTED" in redacted


def test_ordinary_arguments_are_kept():
    command = ["--tokenizer", "gpt2", "--max-tokens=77", "--csv-img-key", "path", "--lr", "1e-3"]
    command += ["s3://bucket/a-{00..99}.tar", "--keys", "a", "task-name-that-is-very-long"]
    assert redact_command(command) == command
