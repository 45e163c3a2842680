//! What we say in Slack.

use serde_json::{Value, json};

use crate::{
    gate::ChatPermit,
    render::slack::Message,
    slack::{Client, Error},
};

pub struct Speaker<'a> {
    pub slack: &'a Client,
    pub permit: ChatPermit,
}

impl Speaker<'_> {
    /// Gives the new message's timestamp, which names its thread.
    pub async fn post(&self, thread: Option<&str>, message: &Message) -> Result<String, Error> {
        let options = json!({"thread_ts": thread, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
        let posted = self.call("chat.postMessage", message, options).await?;
        posted["ts"].as_str().map(str::to_owned).ok_or_else(|| Error::Lost("it names no message".into()))
    }

    pub async fn rewrite(&self, timestamp: &str, message: &Message) -> Result<(), Error> {
        self.call("chat.update", message, json!({"ts": timestamp})).await.map(drop)
    }

    /// For the eyes of the person who ran a command or pressed a button, also where the bot is no member.
    pub async fn whisper(&self, response_url: &str, message: &Message) -> Result<(), Error> {
        let body = body(message, json!({"response_type": "ephemeral", "replace_original": false}));
        self.slack.send_write(response_url, self.permit.channel(), &body).await.map(drop)
    }

    async fn call(&self, method: &str, message: &Message, mut options: Value) -> Result<Value, Error> {
        options["channel"] = self.permit.channel().into();
        self.slack.send_write(method, self.permit.channel(), &body(message, options)).await
    }
}

fn body(message: &Message, mut options: Value) -> Value {
    if let Some(options) = options.as_object_mut() {
        options.retain(|_, value| !value.is_null());
    }
    (options["text"], options["blocks"]) = (message.notification().into(), message.blocks().into());
    options
}
