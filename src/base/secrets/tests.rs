use super::*;

/// A rule, what stands before the secret, the secret, and what follows it.
type Sample = (&'static str, &'static str, String, &'static str);

/// Tokens are put together here, so that no scanner finds one in the source.
fn samples() -> Vec<Sample> {
    [common_samples(), further_samples(), word_samples()].concat()
}

fn hex(length: usize) -> String {
    "c4e07b19".chars().cycle().take(length).collect()
}

fn mixed(prefix: &str, length: usize) -> String {
    prefix.chars().chain("k7QzR2vXw".chars().cycle().take(length)).collect()
}

fn common_samples() -> Vec<Sample> {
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
        ("aws", r#""SecretAccessKey": ""#, token("", 40), "\""),
        ("aws", "", token("ABSK", 127) + "=", ""),
        ("aws", "", token("bedrock-api-key-", 300), ""),
        ("google", "", token("AQ.", 50), ""),
        ("anthropic", "", token("sk-ant-usr-", 96), ""),
        ("openrouter", "", format!("sk-or-v1-{}", hex(64)), ""),
        ("groq", "", token("gsk_", 52), ""),
        ("xai", "", token("xai-", 80), ""),
        ("supabase", "", format!("sbp_{}", hex(40)), ""),
        ("supabase", "", token("sb_secret_", 22) + &token("_", 8), ""),
        ("perplexity", "", token("pplx-", 48), ""),
        ("replicate", "", token("r8_", 37), ""),
        ("nvidia", "", token("nvapi-", 64), ""),
        ("langsmith", "", format!("lsv2_pt_{}_{}", hex(32), hex(10)), ""),
        ("pinecone", "", token("pcsk_", 6) + &token("_", 63), ""),
        ("cloudflare", "", token("cfut_", 48), ""),
        ("digitalocean", "", format!("dop_v1_{}", hex(64)), ""),
        ("databricks", "", format!("dapi{}", hex(32)), ""),
        ("docker", "", token("dckr_pat_", 27), ""),
        ("tailscale", "", token("tskey-auth-", 12) + &token("-", 32), ""),
        ("vault", "", token("hvs.", 24), ""),
        ("sendgrid", "", token("SG.", 22) + &token(".", 43), ""),
        ("sentry", "", format!("sntryu_{}", hex(64)), ""),
        ("linear", "", token("lin_api_", 40), ""),
        ("notion", "", token("ntn_", 46), ""),
        ("cerebras", "", token("csk-", 48).to_lowercase(), ""),
        ("tavily", "", token("tvly-dev-", 32), ""),
        ("grafana", "", token("glsa_", 32) + "_" + &hex(8), ""),
        ("grafana", "", token("glc_eyJ", 90), ""),
        ("doppler", "", token("dp.st.prd.", 43), ""),
        ("atlassian", "", token("ATATT3", 186), ""),
        ("shopify", "", format!("shpat_{}", hex(32)), ""),
        ("postman", "", format!("PMAK-{}-{}", hex(24), hex(34)), ""),
        ("planetscale", "", token("pscale_pw_", 43), ""),
        ("1password", "", token("ops_eyJ", 250), ""),
        ("heroku", "", token("HRKU-AA", 58), ""),
        ("fly", "", token("fm2_", 120), ""),
        ("age", "", token("AGE-SECRET-KEY-1", 58).to_uppercase(), ""),
        ("assignment", "DB_PASSWORD='", token("k7", 14), "'"),
        ("jwt", "", token("eyJ", 30) + &token(".eyJ", 40) + &token(".", 43), ""),
        ("url-password", "redis://:", token("p@$", 8), "@cache:6379/0"),
        ("bearer", "-H 'authorization: Basic ", token("", 22) + "==", "'"),
    ]
}

fn further_samples() -> Vec<Sample> {
    let uuid = [8, 4, 4, 4, 12].map(hex).join("-");
    let hook = format!("{uuid}@{uuid}/IncomingWebhook/{}/{uuid}", hex(32));
    let teams = "https://kiln.webhook.office.com/webhookb2/";
    vec![
        ("gitlab", "", mixed("GR1348941", 20), ""),
        ("gitlab", "_gitlab_session=", hex(32), ""),
        ("slack", "", format!("xoxo-{}-{}", ["4071"; 3].join("-"), hex(10)), ""),
        ("slack", "", mixed("xoxa-", 12), ""),
        ("slack", "", mixed("xoxr-2-", 8), ""),
        ("slack", "https://hooks.slack.com/workflows/", mixed("T0000000A/A0000000B/407140714071407140/", 24), ""),
        ("slack", r"hooks.slack.com\/triggers\/", format!(r"E0000000A\/4071407140714\/{}", hex(32)), ""),
        ("stripe", "", mixed("sk_prod_", 32), ""),
        ("openai", "", mixed("sk-service-kiln-", 48), ""),
        ("cloudflare", "", format!("v1.0-{}-{}", hex(24), hex(146)), ""),
        ("vault", "vault login ", mixed("s.", 24), ""),
        ("grafana", "", mixed("eyJrIjoi", 90) + "==", ""),
        ("grafana", "", mixed("glc_", 32), ""),
        ("grafana", "", mixed("glsa_", 32) + "_" + &hex(8).to_uppercase(), ""),
        ("doppler", "", mixed("dp.audit.", 43), ""),
        ("doppler", "", mixed("dp.scim.", 43), ""),
        ("atlassian", "", mixed("ATCTT3", 186), ""),
        ("postman", "", format!("PMAK-{}-{}", hex(24), hex(34)).to_uppercase(), ""),
        ("planetscale", "", mixed("pscale_tkn_", 12) + &mixed(".", 12) + &mixed("=", 17), ""),
        ("fly", "", mixed("fm1a_", 120), ""),
        ("fly", "", mixed("fm1r_", 120), ""),
        ("jwt", "", mixed("ZXlK", 44) + &mixed("LmV5", 90), ""),
        ("adobe", "", mixed("p8e-", 32), ""),
        ("authress", "", mixed("sc_", 12) + &mixed(".", 4) + &mixed(".acc_", 12) + &mixed(".", 64), ""),
        ("azure", "", mixed("a.b7Q~", 31), ""),
        ("azure", "", mixed("a_b8Q~", 20) + &mixed("~", 13), ""),
        ("brevo", "", format!("xkeysib-{}", hex(64)) + &mixed("-", 16), ""),
        ("clojars", "", format!("CLOJARS_{}", hex(60)), ""),
        ("defined-networking", "", mixed("dnkey-", 26) + &mixed("-", 52), ""),
        ("duffel", "", mixed("duffel_live_", 43), ""),
        ("dynatrace", "", mixed("dt0c01.", 24) + &mixed(".", 64), ""),
        ("flutterwave", "", format!("FLWSECK-{}-X", hex(32)), ""),
        ("flutterwave", "", format!("FLWPUBK_TEST-{}-X", hex(32)), ""),
        ("flutterwave", "", format!("FLWSECK_TEST-{}", hex(12)), ""),
        ("frameio", "", mixed("fio-u-", 64), ""),
        ("intra42", "", format!("s-s4t2ud-{}", hex(64)), ""),
        ("maxmind", "", mixed("", 6) + &mixed("_", 29) + "_mmk", ""),
        ("microsoft-teams", teams, hook.clone(), ""),
        ("microsoft-teams", teams, hook + &mixed("/V2", 44), ""),
        ("new-relic", "", mixed("NRAK-", 27).to_uppercase(), ""),
        ("new-relic", "", mixed("NRII-", 32), ""),
        ("openshift", "", mixed("sha256~", 43), ""),
        ("prefect", "", mixed("pnu_", 36), ""),
        ("pulumi", "", format!("pul-{}", hex(40)), ""),
        ("readme", "", mixed("rdme_", 70).to_lowercase(), ""),
        ("rubygems", "", format!("rubygems_{}", hex(48)), ""),
        ("scalingo", "", mixed("tk-us-", 48), ""),
        ("shippo", "", format!("shippo_live_{}", hex(40)), ""),
        ("sonar", "", format!("squ_{}", hex(40)), ""),
        ("sonar", "", mixed("sqco_", 59), ""),
        ("sourcegraph", "", format!("sgp_{}", hex(40)), ""),
        ("sourcegraph", "", format!("sgp_local_{}", hex(40)), ""),
        ("sourcegraph", "", format!("sgp_{}_{}", hex(16), hex(40)), ""),
        ("sourcegraph", "", format!("slk_{}", hex(64)), ""),
        ("square", "", mixed("sq0atp-", 22), ""),
        ("square", "", mixed("sq0csp-", 43), ""),
        ("terraform", "", mixed("", 14) + &mixed(".atlasv1.", 67), ""),
    ]
}

/// These are tokens only as whole words.
fn word_samples() -> Vec<Sample> {
    let groups =
        |lengths: &[usize]| lengths.iter().map(|length| mixed("-", *length)).collect::<String>().to_uppercase();
    let tokens = [
        ("stripe", mixed("rk_live_", 10)),
        ("xai", mixed("xai-", 40) + &mixed("-", 39)),
        ("replicate", mixed("r8_", 18) + &mixed("-", 18)),
        ("sendgrid", mixed("SG.", 66)),
        ("fly", mixed("fo1_", 43)),
        ("1password", format!("A3{}", groups(&[6, 11, 5, 5, 5]))),
        ("1password", format!("A3{}", groups(&[6, 6, 5, 5, 5, 5]))),
        ("aws", mixed("A3T", 17).to_uppercase()),
        ("aws", mixed("ACCA", 16).to_uppercase()),
        ("airtable", mixed("pat", 14) + "." + &hex(64)),
        ("alibaba", mixed("LTAI", 20)),
        ("artifactory", mixed("AKCp", 69)),
        ("artifactory", mixed("cmVmd", 59)),
        ("clickhouse", mixed("4b1d", 38)),
        ("dropbox", mixed("sl.", 135)),
        ("easypost", mixed("EZAK", 54)),
        ("easypost", mixed("EZTK", 54)),
        ("facebook", mixed("EAAM", 150)),
        ("harness", mixed("pat.", 22) + "." + &hex(24) + &mixed(".", 20)),
        ("harness", mixed("sat.", 22) + "." + &hex(24) + &mixed(".", 20)),
        ("infracost", mixed("ico-", 32)),
        ("octopus", mixed("API-", 26).to_uppercase()),
        ("plaid", format!("access-sandbox-{}", [8, 4, 4, 4, 12].map(hex).join("-"))),
        ("settlemint", mixed("sm_pat_", 16)),
        ("square", mixed("EAAA", 60)),
        ("twilio", format!("SK{}", hex(32))),
        ("typeform", mixed("tfp_", 44) + &mixed("_", 14)),
        ("yandex", mixed("AQVN", 36)),
        ("yandex", mixed("t1.", 120) + &mixed(".", 86)),
    ];
    tokens.map(|(rule, token)| (rule, "", token, "")).into()
}

#[test]
fn every_row_has_a_sample() {
    let samples = samples();
    // The syntax around a value has tests of its own below.
    for rule in RULES.iter().filter(|rule| !["assignment", "bearer", "url-password"].contains(&rule.name)) {
        let mut samples = samples.iter().filter(|(name, ..)| *name == rule.name);
        let is_found =
            |(_, before, secret, after): &Sample| !rule.spans(&format!("{before}{secret}{after}")).is_empty();
        assert!(samples.any(is_found), "{}", rule.pattern);
    }
    assert!(RULES.iter().all(|rule| samples.iter().any(|(name, ..)| *name == rule.name)));
}

#[test]
fn every_keyword_is_seen_at_any_place() {
    for (index, rule) in RULES.iter().enumerate() {
        for word in &rule.keywords {
            assert!(word.is_ascii() && word.len() >= 3, "{word}");
            let rest = if rule.whole_word { 18 - word.len() } else { 0 };
            for (left, right) in (0..40).flat_map(|left| [(left, 0), (left, 20)]) {
                let text = [" ".repeat(left), word.to_ascii_lowercase(), "0".repeat(rest), " ".repeat(right)].concat();
                assert!(keywords::rules_in(text.as_bytes()).any(|found| found == index), "{text:?}");
            }
        }
    }
}

#[test]
fn a_weak_prefix_counts_only_at_the_start_of_a_word() {
    for (rule, _, token, _) in word_samples() {
        assert_masked(rule, &token, &["a\t<>", "a\u{1}<>", "a=<>"]);
        let inside = format!("Zm9v{token}");
        assert_eq!(mask_secrets(&inside), inside);
    }
}

#[test]
fn names_and_digests_that_start_like_a_token_are_no_secrets() {
    let words = "_is_how_the_names_of_all_the_settings_of_this_kiln_controller_begin_in_version_2";
    let prefixes = ["fo1", "tfp", "r8", "pscale_oauth", "duffel_test", "xai-it", "tk-us-it", "SG.it"];
    for text in prefixes.map(|prefix| format!("{prefix}{words}")).into_iter().chain([
        format!("4b1d{} ico-{}.png network_prod_{} sha256~{}", hex(38), hex(32), hex(32), hex(64)),
        format!("EAAA{} EAAC{} ACCA{} TASK{3} API-{3}", hex(60), hex(124), "B7".repeat(8), hex(32)).to_uppercase(),
        format!("{} {} {}", mixed("EAAAAAAA", 56), mixed("Zm9v/EAAA", 40), mixed("EAAA", 40) + "+Zm9v"),
        format!("{} {} {}", mixed("SK", 32), mixed("AKCp", 72), mixed("Zm9v_EAAA", 60)),
        "the vault calls s.handleLogicalRequestBody(r) and s.decryptAES256WithKeyring(k)".into(),
        ["placeholder", "1234567890", "YourKeyHere1"].map(|rest| format!("sk_test_{rest} ")).concat(),
        "disk_live_migration2x xoxa-yourtoken https://hooks.slack.com/services/YOUR/WEBHOOK/URL".into(),
    ]) {
        assert_eq!(mask_secrets(&text), text);
    }
}

#[test]
fn each_rule_masks_the_secret_alone_wherever_it_stands() {
    for (rule, before, secret, after) in samples() {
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
    let words = word_samples();
    let is_word = |token: &String| words.iter().any(|(_, _, word, _)| word == token);
    for (first_rule, _, first, _) in &tokens {
        for (second_rule, _, second, _) in &tokens {
            assert_eq!(
                mask_secrets(&format!("{first},{second}")),
                format!("[secret:{first_rule}],[secret:{second_rule}]")
            );
            if is_word(first) || is_word(second) {
                continue;
            }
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

#[test]
fn a_stock_login_is_no_secret() {
    for login in [
        "postgres:postgres",
        "root:root",
        "guest:guest",
        "admin:admin",
        "user:pass",
        "kiln:kiln",
        "scott:tiger",
        "u:p",
        "app:Password",
        ":changeme",
    ] {
        let text = format!("amqp://{login}@localhost:5672/kiln");
        assert_eq!(mask_secrets(&text), text);
    }
    assert_masked("url-password", "postgres2", &["postgres://postgres:<>@localhost"]);
}

#[test]
fn an_assignment_is_found_in_any_syntax() {
    let forms = [
        "It ran with DB_PASSWORD=<> set, and PGPASSWORD=<>.",
        "export BILLING_CLIENT_SECRET=\"<>\"; DB_PASS=<>&&make",
        "SECRET_KEY_BASE=<>\r\nSMTP_PWD=<>\\n",
        "Use `API_TOKEN=<>` (or **API key:** <>).",
        "**DB_PASSWORD=<>** {password:<>,user:app} ${DB_PASSWORD:-<>}",
        "mysql --password=<> kiln --api-key <> --token '<>'",
        "Server=db;User Id=app;Password=<>;AccountKey=<>;Pooling=true",
        "jdbc:postgresql://db/kiln?user=app&password=<>&ssl=true",
        "--set db.password=<>,db.user=app",
        r#"{"api_key": "<>","accessToken":"<>"}"#,
        r#"{\"password\": \"<>\"}"#,
        "db:\n  password: <>\n  passphrase:\t'<>' # old",
        "- name: DB_PASSWORD\n  value: <>",
        "[client]\npassword = <>",
        "curl -H 'X-Api-Key: <>'",
        r#"connect(password="<>", secret=b'<>')"#,
        r#"os.environ["API_TOKEN"] = "<>"; Setenv("API_TOKEN", "<>")"#,
        r#"const TOKEN: &str = "<>"; apiKey := `<>`; 'secret' => '<>'"#,
        "<password><></password>",
        "The password is <>, and the API key was set to `<>`.",
        "| DB_PASSWORD | <> |",
        "DB_PASSWORD_READONLY=<> API_KEY_2=$'<>' PASS=<> DB_CREDENTIALS=<>",
        "{\"SecretString\":\n  \"<>\"}",
        "?next=password%3D<>%26user",
        "curl -s -u app:<> localhost && mysql -u app -p<> kiln && redis-cli -n 2 -a <>",
        "CREATE USER app WITH PASSWORD '<>'; ALTER USER app IDENTIFIED BY '<>';",
        "machine kiln login app password <>\nrequirepass <>",
        "It was cut off at password=\"<>",
        "鍵はpassword=<>です",
    ];
    for secret in [
        "k7Qz".repeat(4),
        "c4e0".repeat(8),
        "aB3/+".repeat(8) + "==",
        "qXzRbKwT".repeat(2),
        "Winter24!".into(),
        "p@ß%w0rd$".into(),
    ] {
        assert_masked("assignment", &secret, &forms);
    }
    assert_masked("assignment", "kiln_door#24", &["password: <>", "DB_PASSWORD=<>"]);
    assert_masked("assignment", "k7Qzk7Qz", &["/a?token=<>#top", "<a href=/a?b&token=<>>", "/a?token=<>&pretty"]);
    for secret in ["hunter2", "kiln_door_24", "a;b&c=(d)1", r#"a\"b1c2d"#, "my s3cret phrase"] {
        assert_masked("assignment", secret, &[r#"password = "<>""#]);
    }
}

#[test]
fn a_vague_name_needs_a_long_value() {
    let forms = ["KILN_KEY=<>", "KILN_PAT='<>'", "/a?key=<>&b", "/a?sv=1&sig=<>", "Cookie: a=b; sessionid=<>; c=d"];
    assert_masked("assignment", &"k7Qz".repeat(6), &forms);
    assert_masked("bearer", &"k7Qz".repeat(6), &["Sent Bearer <> twice"]);
    for text in forms.map(|form| form.replace("<>", "k7Qz9x2m")) {
        assert_eq!(mask_secrets(&text), text);
    }
}

#[test]
fn an_issuer_names_its_token_in_an_assignment() {
    for (rule, _, token, _) in samples().into_iter().filter(|(_, before, ..)| before.is_empty()) {
        assert_masked(rule, &token, &["API_TOKEN=<> make", r#"{"secret": "<>"}"#]);
    }
}

#[test]
fn talk_of_passwords_is_no_secret() {
    for text in [
        "max_tokens=4096 token=1234567890 token: 128000u32 secret=0xDEADBEEF token: 2026-04-12T09:04:00Z",
        "password: required, password=forgotten, token: not-yet-issued, \"password\": \"Use at least 8 letters\"",
        "token = next(tokens); secret=b64decode(raw); token=tokens[0]; password = self.password2",
        "api_key = os.environ[\"API_KEY\"], token: process.env.S3_TOKEN, f(password=db_password2)",
        "password: SecretStr, token: Option<Token2>, token::Colon2Token, secret = HTTPBasicAuth, token: CARD32",
        "password = input(\"Password: \").strip(\"a1\"); url = \"?token=\"+base64url+\"&a\"; token == other2token",
        "DB_PASSWORD=$DB_PASSWORD2 TOKEN=${{ secrets.S3 }} SECRET=$(cat k8s) password=$dbPassword2 token=%TOKEN_2%",
        "API_KEY=<your-key-1> API_KEY=your_key_123 API_KEY=sk-ab12... password=******** token=\"{token2}\"",
        "PASSWORD_FILE=/run/secrets/db1 PWD=/srv/kiln2 private_key: ~/.ssh/id_ed25519 secret: config/secret2.json",
        r"secret=C:\Keys\a1 token: https://example.org/oauth2",
        "project_key=kiln0412x cache_key: c4e07b19 next_page_token=c4e07b19 bypass=c4e07b19 The tests pass: c4e07b19",
        "token: base64-encoded, token: 15-minute, password: 12chars, secret: kiln-db-v2, secretAccessKey: s3Config.key",
        "agent:token:worker12a token: sha256:c4e07b19 secret=arn:aws:kms:a1 token: evd_c4e07b19c4e07b19",
        "See FAQ.how-to-rotate-the-keys-of-the-kiln-controller and sk-ant-usr-is-how-the-keys-of-all-our-users-begin",
        "[\"token\", \"sha256sum\"] The --password option and the token c4e07b19",
        "The password is base64-encoded, the token is HS256, and the secret was rotated. | token | Option<u32> |",
        "signing_key: Ed25519SigningKey, api_key: Token=None, <password>]@host1, PUBLIC_KEY=c4e07b19c4e07b19c4e07b19",
        r#"append(env, "PWD="+cmd.Dir) private_key=#{ssh_key} type PrivateKey = ed25519.PrivateKey"#,
        "[secret:assignment] [secret:url-password] password=[secret:k8s-2] password=\"a1[secret:jwt]\"",
    ] {
        assert_eq!(mask_secrets(text), text);
    }
}

#[test]
fn a_name_that_masking_lays_bare_is_seen() {
    assert_eq!(
        mask_secrets(&format!(":AKIA{}token: k7Qz9x2m", "Q7".repeat(8))),
        ":[secret:aws]token: [secret:assignment]"
    );
}

#[test]
fn a_common_record_passes_the_quick_look() {
    let json = r#"{"project_key":"kiln","input_tokens":12,"content":"The token expired. Keep the password secret"}"#;
    assert!(!may_hold_secret(json.as_bytes()));
    let json = r#"{"path":"api-v2/patterns.md","asked":"sat.","id":"550e84a3-04b1d0acca0eaaa0446655440000c4e07b19"}"#;
    assert!(!may_hold_secret(json.as_bytes()));
}

#[test]
fn nearly_every_random_password_is_found() {
    let mut random = fastrand::Rng::with_seed(2);
    let missed = (0..2000).filter(|_| {
        let password: String = (0..16).map(|_| random.alphanumeric()).collect();
        secrets_in(&format!("DB_PASSWORD={password}"), &[]).is_empty()
    });
    assert!(missed.count() < 20);
}

#[test]
fn masking_twice_changes_nothing_and_the_quick_look_misses_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut pieces: Vec<_> =
        samples().into_iter().map(|(_, before, secret, after)| [before, &secret, after].concat()).collect();
    let syntax =
        "password=|token: |--secret |\"api_key\":|pass|=|:|\"|'|\\|\t|\n| |,|;|&|(|[|]|<|>|/|.|@|://|é|鍵|k7Qz9x|word";
    pieces.extend(syntax.split('|').cycle().take(400).map(String::from));
    for _ in 0..3000 {
        let text: String = (0..random.usize(1..10)).map(|_| &*pieces[random.usize(..pieces.len())]).collect();
        let masked = mask_secrets(&text);
        assert_eq!(mask_secrets(&masked), masked, "{text}");
        assert!(masked == text || may_hold_secret(serde_json::to_string(&text).unwrap().as_bytes()), "{text}");
    }
}
