//! Asks OSV's API. A batch query gives the IDs, and each record is then fetched once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::future::try_join_all;
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::lookup::Lookup;
use super::package::Package;
use super::record::{Affects, Record};
use crate::base::{net, text};

/// The API refuses a larger batch.
const BATCH: usize = 1000;
const RECORDS_AT_ONCE: usize = 16;
const MOST_PAGES: usize = 200;
const MOST_TRIES: u32 = 4;
const LARGEST_REPLY: usize = 64 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

/// The API leaves out whatever is empty.
#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    vulns: Vec<Listed>,
    #[serde(default)]
    next_page_token: String,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
}

struct Api<'a> {
    client: Client,
    base: &'a Url,
}

pub async fn look_up(base: &Url, packages: &BTreeSet<Package>) -> Result<Lookup> {
    let client = net::client(base)?;
    let api = Api { client, base };
    let mut listed = BTreeMap::new();
    for batch in Vec::from_iter(packages).chunks(BATCH) {
        api.list(batch, &mut listed).await?;
    }
    let mut lookup = Lookup::default();
    for some in Vec::from_iter(listed).chunks(RECORDS_AT_ONCE) {
        let records = try_join_all(some.iter().map(|(id, _)| api.record(id))).await?;
        for ((_, packages), record) in some.iter().zip(records) {
            for package in packages {
                let affects = match package.version {
                    Some(_) => Affects::Yes,
                    None => Affects::Maybe,
                };
                lookup.add(package, &record, affects);
            }
        }
    }
    Ok(lookup)
}

impl Api<'_> {
    /// Adds each package to `listed`, under the ID of each of its records.
    async fn list<'p>(
        &self,
        packages: &[&'p Package],
        listed: &mut BTreeMap<String, BTreeSet<&'p Package>>,
    ) -> Result<()> {
        let mut pending: Vec<_> = packages.iter().map(|it| (*it, String::new())).collect();
        for _ in 0..MOST_PAGES {
            let queries = pending.iter().map(|(package, token)| query(package, token));
            let body = json!({ "queries": queries.collect::<Vec<_>>() });
            let request = self.client.post(self.url(&["querybatch"]));
            let request = request.header("content-type", "application/json");
            let batch: Batch = send(request.body(body.to_string())).await?;
            ensure!(
                batch.results.len() == pending.len(),
                "it gave {} for {}",
                text::count(batch.results.len(), "result"),
                text::count(pending.len(), "package")
            );
            for ((package, _), page) in std::mem::take(&mut pending).into_iter().zip(batch.results)
            {
                for Listed { id } in page.vulns {
                    listed.entry(id).or_default().insert(package);
                }
                if !page.next_page_token.is_empty() {
                    pending.push((package, page.next_page_token));
                }
            }
            if pending.is_empty() {
                return Ok(());
            }
        }
        bail!("its answer has more than {MOST_PAGES} pages")
    }

    async fn record(&self, id: &str) -> Result<Arc<Record>> {
        let record = send(self.client.get(self.url(&["vulns", id]))).await;
        let context = || format!("the record {}", text::clip(id, 100));
        Ok(Arc::new(record.with_context(context)?))
    }

    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        url
    }
}

fn query(package: &Package, page_token: &str) -> Value {
    let name = &package.name;
    let mut query = json!({ "package": { "ecosystem": name.ecosystem, "name": name.text } });
    if let Some(version) = &package.version {
        query["version"] = version.as_str().into();
    }
    if !page_token.is_empty() {
        query["page_token"] = page_token.into();
    }
    query
}

/// Tries again after a failure that may pass.
async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let mut tries = 0;
    loop {
        let copy = request.try_clone().context("cannot repeat the request")?;
        let (error, wait) = match copy.timeout(LONGEST_WAIT).send().await {
            Ok(response) if response.status().is_success() => {
                match net::body(response, LARGEST_REPLY).await {
                    Ok(body) => {
                        return serde_json::from_slice(&body).context("its answer is not OSV's");
                    }
                    Err(error) => (error, None),
                }
            }
            Ok(response) => {
                let status = response.status();
                let error = anyhow!("it answered {status}");
                if !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS {
                    return Err(error);
                }
                (error, net::retry_after(response.headers()))
            }
            Err(error) => (error.without_url().into(), None),
        };
        tries += 1;
        if tries == MOST_TRIES {
            return Err(error);
        }
        let wait = wait.unwrap_or_else(|| net::backoff(tries));
        tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
    }
}
