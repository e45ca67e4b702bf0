//! Made-up OSV records, and a stand-in for its API on loopback.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{in_days, wire};

/// A record from today, of the versions below `fixed`.
pub fn record(id: &str, ecosystem: &str, name: &str, fixed: &str) -> Value {
    let events = json!([{ "introduced": "0" }, { "fixed": fixed }]);
    json!({
        "id": id,
        "modified": format!("{}T00:00:00Z", in_days(0)),
        "affected": [{
            "package": { "ecosystem": ecosystem, "name": name },
            "ranges": [{ "type": "ECOSYSTEM", "events": events }],
        }],
    })
}

pub struct Osv {
    pub url: String,
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Osv {
    /// `script` gets the number of earlier requests, the path and the body.
    pub fn new(script: impl Fn(usize, &str, &Value) -> (u16, Value) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let osv = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&osv.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some((head, body)) = wire::request(&mut BufReader::new(&stream)) else {
                    continue;
                };
                let mut requests = requests.lock().unwrap();
                let (status, reply) =
                    script(requests.len(), head.split(' ').nth(1).unwrap(), &body);
                requests.push((head, body));
                let reply = wire::http(status, "retry-after: 0", &reply.to_string(), 0);
                stream.write_all(reply.as_bytes()).ok();
            }
        });
        osv
    }

    /// The head and the body of each request so far.
    pub fn requests(&self) -> Vec<(String, Value)> {
        self.requests.lock().unwrap().clone()
    }
}

/// Answers as the API does, with one record to a page. A package has all the records that name it.
pub fn answer(records: &[Value], path: &str, body: &Value) -> (u16, Value) {
    if let Some(id) = path.strip_prefix("/v1/vulns/") {
        let record = records.iter().find(|record| record["id"] == id);
        return record.map_or((404, json!({})), |record| (200, record.clone()));
    }
    let queries = body["queries"].as_array().unwrap();
    if path != "/v1/querybatch" || queries.len() > 1000 {
        return (400, json!({}));
    }
    let page = |query: &Value| {
        let number = query["page_token"]
            .as_str()
            .map_or(0, |it| it.parse().unwrap());
        let is_named = |record: &&Value| record["affected"][0]["package"] == query["package"];
        let mut rest = records.iter().filter(is_named).skip(number);
        let mut page = json!({});
        if let Some(record) = rest.next() {
            page["vulns"] = json!([{ "id": record["id"], "modified": record["modified"] }]);
        }
        if rest.next().is_some() {
            page["next_page_token"] = (number + 1).to_string().into();
        }
        page
    };
    (
        200,
        json!({ "results": queries.iter().map(page).collect::<Value>() }),
    )
}
