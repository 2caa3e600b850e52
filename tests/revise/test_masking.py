import json

import pytest

from ess.revise.masking import mask

# Put together here, so that no scanner takes this file for a leak.
SHAPES = [
    "ghp" + "_" + "A1b2C3d4" * 5,
    "sk-" + "ant-api03-" + "x" * 30,
    "AKIA" + "ABCDEFGH23456789",
    "xoxb" + "-1234567890-abcdefghij",
    "glrt" + "-" + "abcdefghij" * 2,
    "0123456789abcdef" * 2 + "-us" + "14",
    "123456789" + ":" + "a" * 35,
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
    "wJa1rXU7nFEMI/K7MDeNG/bPx4fiCYz9AMp2EKeY",
    "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
]
# Syntax ties these to their label, so even a plain word is known for a secret.
TIED = [
    "export DB_PASSWORD=@ && run",
    "PGPASSWORD=@ psql",
    "STRIPE_SECRET_LIVE = '@ two'",
    "SMTP_PASS ?= @",
    '{"apiKey": "@", "n": 1}',
    '{"ARN": "x", "SecretString": "@"}',
    "client_secret: @\nname: x",
    "passphrase: correct horse @\nname: x",
    "password: |\n  @\nname: x",
    'token: Optional[str] = "@"',
    'const apiKey: string = "@";',
    'var dbPassword string = "@"',
    'password = SecretStr("@")',
    "os.environ['API_TOKEN'] = '@'",
    'os.getenv("DB_PASSWORD", "@")',
    'process.env.JWT_SECRET || "@"',
    'source.setPassword("@");',
    "define('AUTH_KEY', '@');",
    "'password' => '@',",
    "env:\n  - name: REDIS_PASSWORD\n    value: @",
    '{"name": "API_KEY", "value": "@"}',
    '<add key="SmtpPassword" value="@" />',
    "<server><password>@</password></server>",
    "<key>Password</key>\n<string>@</string>",
    "ParameterKey=DBPassword,ParameterValue=@",
    "**Password:** @",
    "postgres://app:@@db/shop",
    "Server=db;User Id=sa;Pwd=@",
    "db.internal:5432:shop:app:@",
    "machine example.org login me password @",
    "requirepass @",
    "ENV NPM_TOKEN @",
    "CREATE USER app WITH PASSWORD '@';",
    "CREATE USER app IDENTIFIED BY '@';",
    'requests.get(url, auth=("me", "@"))',
    "curl -H 'Authorization: Basic @' x",
    "curl -u admin:@ x",
    "deploy --api-token @ --fast",
    "aws configure set aws_secret_access_key @",
    "mysql -u root -p@ shop",
    "podman login -u me -p @ example.org",
    "echo '@' | docker login --password-stdin",
    "sshpass -p '@' ssh host",
    "redis-cli -h cache -a @ ping",
    "smbclient -U me%@ //host/share",
    "sqlplus scott/@@orcl",
    "Passwort: @",
    "Secret key: @",
    "Pwd={@}",
    "TOKEN_REFRESH=@",
    "sqlcmd -U sa -P @",
    "ldapsearch -D cn=me -w @",
    "gh secret set DEPLOY --body @",
    "htpasswd -cb users me @",
    "openssl rsa -passin pass:@",
]
NEARBY = [
    "The password for the staging box is now @.",
    "use @ as the token",
    "Enter password:\n@",
    "My login is me / @",
    'variable "db_password" {\n  default = "@"',
    "password=<![CDATA[@]]>",
    '"Value": "@",\n"Name": "/prod/db/password"',
    '{"Name": "db/password",\n "Type": "String",\n "Version": 1,\n "Value": "@"}',
    'api_keys = ["x", "@"]',
    "https://store.example/a?sig=@&se=2",
    'ConvertTo-SecureString "@" -AsPlainText',
    "user,password,role\nann,x,admin\nbo,y,admin\ncy,@,admin",
    " name | api_key\n------+------\n ann  | x\n bo   | @",
]


def assert_masked(text, secret):
    masked = mask(text)
    assert secret not in masked
    assert mask(masked) == masked
    assert json.dumps(secret)[1:-1] not in mask(json.dumps({"command": "\n" + text}))


@pytest.mark.parametrize("secret", SHAPES)
def test_a_secret_is_known_by_its_shape(secret):
    assert mask(f"use {secret} here") == "use [masked] here"
    assert_masked(secret, secret)


@pytest.mark.parametrize("template", TIED)
def test_a_secret_is_known_by_its_label(template):
    text = template.replace("@", "swordfish", 1)
    assert "swordfish" not in mask(text)
    assert mask(text).startswith(text[:4])
    assert_masked(template.replace("@", "Sw0rdfish", 1).replace("\n", "\r\n"), "Sw0rdfish")


@pytest.mark.parametrize("template", NEARBY)
def test_an_odd_word_near_a_label_is_taken_for_a_secret(template):
    assert "tr0ub4dor" not in mask(template.replace("@", "tr0ub4dor"))


def test_what_surrounds_a_secret_is_kept():
    assert mask("the password is 12345678 now") == "the password is [masked] now"
    assert mask("export A_TOKEN=abc && run -p 80") == "export A_TOKEN=[masked] && run -p 80"
    assert mask("cut short: -----BEGIN " + "PRIVATE KEY-----\nabc") == "cut short: [masked]"


@pytest.mark.parametrize(
    "text",
    [
        "Never commit a password or token to the repository.\nRun `make test` first.",
        "Hash each password with argon2id or sha256, as in auth_v2.py, since 2026-03-01.",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "src/main/java/com/Example/OrderServiceFactoryTest2/Helper",
        "max_tokens=100, primary_key=True, if token == other",
        "password_file: /run/db",
        "https://example.com:8080/task-list-for-the-whole-week",
        "FAILED tests/test_login.py::test_wrong_password - AssertionError\n2 failed, 14 passed in 12.31s",
        "docker run -p 8080:80 shop && mkdir -p build",
        "Das Passwort gehört nicht ins Repository; the secret's café.",
        "password=[masked]",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
