use weft_tests::{Provider, Scratch, assert_says, refuse};

#[tokio::test]
async fn a_working_set_up_passes() {
    let scratch = Scratch::new();
    scratch.weft(&["doctor"]).await.failed();
    let _provider = scratch.run(&[], []).await;
    let report = scratch.weft(&["doctor"]).await.ok();
    for expected in
        ["Commands are confined", "warn  keyring    No keyring", "is sound: 1 session,", "test answers", "ok    presets"]
    {
        assert_says(&report, expected);
    }
}

#[tokio::test]
async fn each_fault_is_named_with_its_cure() {
    let (scratch, provider) = (Scratch::new(), Provider::serving(|_| refuse(401, "No such key.")).await);
    scratch.configure(&provider, |settings| {
        settings["providers"]["other"] = serde_json::json!({ "baseURL": provider.url, "apiKeyEnv": "NOT_SET" });
        settings["mcpServers"] = serde_json::json!({ "empty": {} });
    });
    scratch.write_home("presets/typo/agent.cordis.yml", "- id: shell\n  name: tool-bsah\n");
    scratch.write_home("weft.db", "not a database, though long enough to be taken for one");
    let ran = scratch.weft(&["doctor"]).await;
    assert_eq!(ran.code, Some(1));
    for expected in
        ["FAIL  database", "$NOT_SET is not set", "weft providers set-key test", "tool-bash", "FAIL  mcp        empty"]
    {
        assert_says(&ran.stdout, expected);
    }
    let asked = provider.requests().len();
    scratch.write_home("settings.yaml", "providers: [\n");
    assert_says(&scratch.weft(&["doctor", "--offline"]).await.stdout, "FAIL  settings");
    assert_eq!(provider.requests().len(), asked);
}
