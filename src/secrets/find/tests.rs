use super::*;

/// Tokens are put together here, so that no scanner finds one in the source.
fn samples() -> Vec<(&'static str, &'static str, String, &'static str)> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut token =
        |prefix: &str, length| prefix.to_owned() + &(0..length).map(|_| random.alphanumeric()).collect::<String>();
    let fence = |word| format!("-----{word} OPENSSH {} KEY-----", "PRIVATE");
    vec![
        ("private-key", "", format!("{}\n{}\n{}", fence("BEGIN"), token("", 70), fence("END")), ""),
        ("github", "", token("ghp_", 36), ""),
        ("github", "", token("github_pat_", 22) + &token("_", 59), ""),
        ("github", "Authorization: Bearer ", token("ghs_", 36), ""),
        ("gitlab", "", token("glpat-", 20), ""),
        ("slack", "", token("xoxb-1234567890-1234567890-", 24), ""),
        ("slack", "https://hooks.slack.com/services/", token("T0000000A/B0000000B/", 24), ""),
        ("stripe", "", token("sk_live_", 99), ""),
        ("google", "", token("AIza", 35), ""),
        ("anthropic", "", token("sk-ant-api03-", 95), ""),
        ("openai", "", token("sk-proj-", 156), ""),
        ("huggingface", "", token("hf_", 34), ""),
        ("huggingface", "", token("hf_oauth_", 34), ""),
        ("github", "", token("ghs_1234_eyJ", 30) + &token(".eyJ", 40) + &token(".", 43), ""),
        ("pypi", "", token("pypi-", 85), ""),
        ("npm", "", token("npm_", 36), ""),
        ("pypi", "", token("pypi-AgEIcHlwaS5vcmc", 150), ""),
        ("aws", "", token("AKIA", 16).to_uppercase(), ""),
        ("aws", r#""Aws_Secret_Access_Key": ""#, token("a/+", 37), "\""),
        ("jwt", "", token("eyJ", 30) + &token(".eyJ", 40) + &token(".", 43), ""),
        ("url-password", "redis://:", token("p@$", 8), "@cache:6379/0"),
        ("bearer", "-H 'authorization: Basic ", token("", 22) + "==", "'"),
    ]
}

#[test]
fn each_rule_masks_the_secret_alone_wherever_it_stands() {
    let samples = samples();
    assert!(RULES.iter().all(|rule| samples.iter().any(|(name, ..)| *name == rule.name)));
    for (rule, before, secret, after) in samples {
        for (left, right) in
            [("", ""), ("Used ", "."), ("{\"a\":\"", "\"}"), ("/x?key%3D", "&y"), ("鍵は", "です"), ("\\n", "),")]
        {
            let (text, expected) = [&secret, &format!("[secret:{rule}]")]
                .map(|middle| [left, before, middle, after, right].concat())
                .into();
            assert_eq!(mask_secrets(&text), expected);
            assert_eq!(mask_secrets(&expected), expected);
            assert!(may_hold_secret(serde_json::to_string(&text).unwrap().as_bytes()));
        }
    }
}

#[test]
fn a_private_key_that_was_cut_off_is_masked_to_the_end() {
    let text = format!("Key: -----BEGIN {} KEY-----\\n{} and so on", "PRIVATE", "Ab0/".repeat(16));
    assert_eq!(mask_secrets(&text), "Key: [secret:private-key]");
}

#[test]
fn placeholders_and_prose_are_no_secrets() {
    for text in [
        "postgres://app:${PASSWORD}@db and mysql://root:<password>@db and amqp://a:***@mq and ftp://a:$PASS@b",
        "https://example.org:8080/a@b, https://example.org:8080?to=a@b, ssh://git@example.org:22/a, http://[::1]:80@x",
        "Send an Authorization: Bearer header, as in Authorization: Bearer YOUR_TOKEN or Authorization: Bearer $TOKEN",
        "aws_secret_access_key = <your key>",
        "risk-admin-review-of-the-quarterly-kiln-firings-and-their-cooling-rates",
        &format!("The file starts with -----BEGIN RSA {} KEY----- and is ignored by Git", "PRIVATE"),
        "ACCAGTTAGGCATTAGCCAT",
        &format!("ACCA{0} task-{0}{0}{0}{0} AKIA{1}EXAMPLE", "01234567".repeat(2), "B".repeat(9)),
        "http://user:password@host docker://alpine:3.18@sha256:ab12 https://example.org?to=mailto:a@b",
        "['http://localhost:3000','a@b'] http://localhost:5173/@vite/client ssh://git@example.org:Org/repo@v1",
        "aws_secret_access_key=secret_key, aws_secret_access_key: SecretAccessKey, the aws_secret_access_key variable",
        "{Authorization: 'Bearer '+token} Authorization: Bearer sk-... Authorization: Bearer %TOKEN%",
    ] {
        assert_eq!(mask_secrets(text), text);
    }
}

/// `<>` in each form stands for the secret, and then for its marker.
fn assert_masked(rule: &str, secret: &str, forms: &[&str]) {
    for form in forms {
        let [text, expected] = [secret, &format!("[secret:{rule}]")].map(|middle| form.replace("<>", middle));
        assert_eq!(mask_secrets(&text), expected);
        assert_eq!(mask_secrets(&expected), expected);
        assert!(may_hold_secret(serde_json::to_string(&text).unwrap().as_bytes()), "{form}");
    }
}

#[test]
fn two_tokens_in_a_row_both_go() {
    let tokens: Vec<_> = samples().into_iter().filter(|(_, before, ..)| before.is_empty()).collect();
    for (first_rule, _, first, _) in &tokens {
        for (second_rule, _, second, _) in &tokens {
            assert_eq!(
                mask_secrets(&format!("{first},{second}")),
                format!("[secret:{first_rule}],[secret:{second_rule}]")
            );
            let joined = format!("{first}{second}");
            let covered: usize = secrets_in(&joined, &[]).iter().map(|secret| secret.span.len()).sum();
            assert_eq!(covered, joined.len(), "{first_rule} then {second_rule}");
        }
    }
}

#[test]
fn a_token_need_not_look_random() {
    for (rule, prefix, length) in
        [("openai", "sk-", 48), ("openai", "sk-proj-", 80), ("github", "ghp_", 36), ("pypi", "pypi-", 90)]
    {
        for letter in ["a", "x", "Q", "7"] {
            assert_masked(rule, &(prefix.to_owned() + &letter.repeat(length)), &["Used <>."]);
        }
    }
}

#[test]
fn an_aws_secret_is_found_in_any_syntax() {
    let forms = [
        "export AWS_SECRET_ACCESS_KEY='<>'",
        "aws_secret_access_key              = <>\nregion = eu",
        "aws configure set aws_secret_access_key <> --profile kiln",
        r#"os.environ["AWS_SECRET_ACCESS_KEY"] = "<>""#,
        r#"Setenv("AWS_SECRET_ACCESS_KEY", "<>")"#,
        r#"{\"aws_secret_access_key\":\"<>\"}"#,
        "- name: AWS_SECRET_ACCESS_KEY\n  value: <>",
        "Set aws_secret_access_key: AWS_SECRET_ACCESS_KEY=<>",
    ];
    for piece in ["aB3/+", r"aB3\/", "abcde"] {
        assert_masked("aws", &piece.repeat(8), &forms);
    }
}

#[test]
fn a_header_is_found_in_any_syntax() {
    let forms = [
        r#"curl -H "Authorization: Bearer <>" x"#,
        r#"{\"Authorization\": \"Basic <>\"}"#,
        r#"headers.set("Authorization", "Bearer <>")"#,
        r#"proxy_set_header Authorization "Bearer <>";"#,
        "Authorization: >-\n    Bearer <>",
        "AUTHORIZATION=Bearer '<>'",
        "**Authorization:** Bearer <>.",
        "?h=Authorization%3A%20Bearer%20<>&x",
    ];
    for piece in ["aB3", "0D!a%3D", "abcde"] {
        assert_masked("bearer", &piece.repeat(6), &forms);
    }
}

#[test]
fn a_password_may_hold_odd_characters() {
    for piece in ["p@s,s:1", "@dm1n", "a#b?c!", "12#x", "pä$'ß", "aB/3+", "x@"] {
        let forms =
            ["postgres://app:<>@db.example.org:5432?user=a@b", r"redis:\/\/:<>@cache\/0", "a://b:<>@c,a://d:<>@e"];
        assert_masked("url-password", &piece.repeat(2), &forms);
    }
}

#[test]
fn a_private_key_is_found_however_it_was_pasted() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA {} KEY-----", "PRIVATE"));
    let line = "Ab0/".repeat(16);
    for gap in ["\r\n", "\\n", "\\\\n", " ", "\n  2\t", &format!("\n{:48}", "")] {
        for headers in ["", "Proc-Type: 4,ENCRYPTED"] {
            assert_masked("private-key", &[&begin, headers, &line, &end].join(gap), &["key: <> and more"]);
        }
    }
    for rest in ["\nMIIE", " MIIEow... (cut)", "\\nq8Z", "\nq8Z… and so on"] {
        assert_masked("private-key", &format!("{begin}{rest}"), &["key: <>"]);
    }
}
