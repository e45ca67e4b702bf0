//! `read_dependency`: the locked version's source, masked, confined and part of what reuse checks.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::code_map::replies;
use crate::support::{PASS, Repo};

fn with_package(name: &str) -> Repo {
    let repo = Repo::new();
    let lock = json!({ "packages": { format!("node_modules/{name}"): { "version": "1.0.0" } } });
    repo.write(".gitignore", "node_modules\n.venv\nvendor\nprivate\n")
        .write("package-lock.json", lock.to_string())
        .write("node_modules/pad/package.json", r#"{"version": "1.0.0"}"#)
        .write("node_modules/pad/lib/index.js", "exports.pad = locked;\n");
    repo
}

fn read(repo: &Repo, arguments: Value) -> Value {
    replies(repo, json!([["read_dependency", arguments]])).remove(0)
}

#[test]
fn each_package_manager_gives_the_locked_version() {
    let repo = with_package("pad");
    let site = ".venv/lib/python3.12/site-packages";
    repo.write(
        "Cargo.lock",
        "[[package]]\nname = \"itoa\"\nversion = \"1.0.1\"\nsource = \"registry+x\"\n",
    )
    .write(
        "../home/.cargo/registry/src/index/itoa-1.0.1/src/lib.rs",
        "// locked\n",
    )
    .write(
        "../home/.cargo/registry/src/index/itoa-1.0.2/src/lib.rs",
        "// newer\n",
    )
    .write(
        "go.mod",
        "module m\nrequire x.org/Big/lib v1.2.0\nrequire x.org/near v2.0.0\n",
    )
    .write(
        "../home/go/pkg/mod/x.org/!big/lib@v1.2.0/lib.go",
        "// locked\n",
    )
    .write("vendor/x.org/near/near.go", "// locked\n")
    .write("requirements.txt", "Py-Yaml==6.0\n")
    .write(
        format!("{site}/py_yaml-6.0.dist-info/RECORD"),
        "yaml/load.py,,\n../../../bin/tool,,\n",
    )
    .write(format!("{site}/yaml/load.py"), "# locked\n")
    .write(format!("{site}/other/load.py"), "# locked too, by nobody\n");
    let packages = [
        ("pad", "lib/index.js"),
        ("itoa", "src/lib.rs"),
        ("x.org/Big/lib", "lib.go"),
        ("x.org/near", "near.go"),
        ("py_yaml", "load.py"),
    ];
    let calls = packages.iter().flat_map(|(package, path)| {
        [
            json!({ "package": package, "path": path }),
            json!({ "package": package, "pattern": "lock.d" }),
        ]
    });
    let replies = replies(
        &repo,
        calls
            .map(|arguments| json!(["read_dependency", arguments]))
            .collect(),
    );
    for pair in replies.chunks(2) {
        assert!(
            pair[0]["content"]
                .as_str()
                .is_some_and(|text| text.contains("locked")),
            "{pair:?}"
        );
        assert_eq!(pair[1]["total"], 1, "{pair:?}");
    }
    assert_eq!(
        read(&repo, json!({ "package": "pad" }))["files"],
        json!(["lib/index.js", "package.json"])
    );
}

#[test]
fn another_version_or_a_package_that_is_not_locked_is_refused() {
    let repo = with_package("pad");
    repo.write("node_modules/pad/package.json", r#"{"version": "2.0.0"}"#)
        .write("node_modules/stray/package.json", r#"{"version": "1.0.0"}"#);
    let error = |package| read(&repo, json!({ "package": package }))["error"].to_string();
    assert!(error("pad").contains("pad 1.0.0 is not installed"));
    assert!(error("stray").contains("no lockfile"));
}

#[test]
fn no_name_path_or_link_leaves_the_package() {
    for name in ["pad", "../private", "linked"] {
        let repo = with_package(name);
        repo.write("private/package.json", r#"{"version": "1.0.0"}"#)
            .write("private/diary.js", "dear diary\n")
            .write("node_modules/pad/.npmrc", "dear diary\n");
        symlink("../private", repo.root.join("node_modules/linked")).unwrap();
        symlink(
            "../../private/diary.js",
            repo.root.join("node_modules/pad/diary.js"),
        )
        .unwrap();
        symlink("../../private", repo.root.join("node_modules/pad/folder")).unwrap();
        let absolute = repo.root.join("private/diary.js");
        let paths = [
            "diary.js",
            "folder/diary.js",
            "../../private/diary.js",
            ".npmrc",
            absolute.to_str().unwrap(),
        ];
        let mut calls: Vec<_> = paths
            .iter()
            .map(|path| json!(["read_dependency", { "package": name, "path": path }]))
            .collect();
        calls.push(json!(["read_dependency", { "package": name, "pattern": "dear" }]));
        let replies = json!(replies(&repo, calls.into())).to_string();
        assert!(!replies.contains("dear diary"), "{name}: {replies}");
    }
}

#[test]
fn its_secrets_are_masked() {
    let repo = with_package("pad");
    let token = format!("ghp_{}", "q8Zr4Tn1Wm7Kx2Bv9Lc5Hd3Jf6Gs0Py4Ue8A");
    repo.write(
        "node_modules/pad/key.js",
        format!("const key = '{token}';\n"),
    )
    .write(
        "node_modules/pad/secrets.json",
        r#"{"db": "correct-horse-battery"}"#,
    );
    let calls = [
        json!({ "path": "key.js" }),
        json!({ "path": "secrets.json" }),
        json!({ "pattern": "q8Zr4|horse" }),
    ];
    let calls = calls.map(|mut arguments| {
        arguments["package"] = "pad".into();
        json!(["read_dependency", arguments])
    });
    let replies = replies(&repo, json!(calls));
    assert!(
        replies[..2]
            .iter()
            .all(|reply| reply["content"].to_string().contains("[secret:")),
        "{replies:?}"
    );
    assert_eq!(replies[2]["total"], 0);
}

#[test]
fn an_edited_dependency_ends_the_reuse_of_an_answer_that_read_it() {
    let repo = with_package("pad");
    let audit = || {
        let audit =
            repo.audit("tool('read_dependency', package='pad', path='lib/index.js'); pass_all()");
        audit
            .with("--rule S1 --reuse")
            .json()
            .exits(PASS)
            .list("/units", "why")
            .remove(1)
    };
    audit();
    assert_eq!(audit(), "null");
    repo.write("node_modules/pad/lib/index.js", "exports.pad = eval;\n");
    assert_eq!(audit(), "the dependency `pad` changed");
}
