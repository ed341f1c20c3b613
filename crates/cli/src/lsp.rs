//! `itir lsp`: the language server. This file has the protocol's messages.

mod common;
mod document;
mod text;

use std::collections::BTreeMap;
use std::error::Error;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Exit, Notification as _,
    PublishDiagnostics,
};
use lsp_types::request::{
    Formatting, GotoDefinition, HoverRequest, InlayHintRequest, Request as _, Shutdown,
};
use lsp_types::{
    HoverProviderCapability, InitializeParams, InitializeResult, MarkupKind, OneOf,
    PublishDiagnosticsParams, ServerCapabilities, ServerInfo, TextDocumentIdentifier,
    TextDocumentSyncKind, Uri,
};
use serde_json::{Value, from_value, to_value};

use self::document::Document;
use crate::console::{self, Failure, Outcome};

/// Serves an editor through the Language Server Protocol, on standard input and output
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  Neovim:  vim.lsp.config('itir', { cmd = { 'itir', 'lsp' }, filetypes = { 'itir', 'python' } })
  Helix:   [language-server.itir] with command = \"itir\" and args = [\"lsp\"]")]
pub(crate) struct Arguments {
    /// Has no effect; some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

type Served<T = ()> = Result<T, Box<dyn Error>>;

pub(crate) fn serve() -> Outcome {
    let (connection, threads) = Connection::stdio();
    let served = Server::start(connection).and_then(Server::run).and_then(|was_shut_down| {
        threads.join()?;
        if was_shut_down { Ok(()) } else { Err("the editor left without `shutdown`".into()) }
    });
    served.map_err(|error| {
        console::remark(&format!("error: {error}"));
        Failure::Fault
    })
}

struct Server {
    connection: Connection,
    /// The open files, by the text of their URIs.
    documents: BTreeMap<String, Document>,
    /// How the editor wants a hover.
    markup: MarkupKind,
    is_shut_down: bool,
}

impl Server {
    fn start(connection: Connection) -> Served<Server> {
        let (id, parameters) = connection.initialize_start()?;
        let editor = from_value::<InitializeParams>(parameters)?.capabilities.text_document;
        let markup = editor.and_then(|it| it.hover?.content_format?.into_iter().next());
        let capabilities = ServerCapabilities {
            text_document_sync: Some(TextDocumentSyncKind::INCREMENTAL.into()),
            hover_provider: Some(HoverProviderCapability::Simple(true)),
            inlay_hint_provider: Some(OneOf::Left(true)),
            definition_provider: Some(OneOf::Left(true)),
            document_formatting_provider: Some(OneOf::Left(true)),
            ..ServerCapabilities::default()
        };
        let version = Some(env!("CARGO_PKG_VERSION").into());
        let server_info = Some(ServerInfo { name: "itir".into(), version });
        connection
            .initialize_finish(id, to_value(InitializeResult { capabilities, server_info })?)?;
        let markup = markup.unwrap_or(MarkupKind::PlainText);
        Ok(Server { connection, documents: BTreeMap::new(), markup, is_shut_down: false })
    }

    /// Serves until the editor leaves, and tells whether it asked for a shutdown before.
    fn run(mut self) -> Served<bool> {
        loop {
            // Edits that have piled up are all applied before any is checked.
            let message = match self.connection.receiver.try_recv() {
                Ok(message) => Some(message),
                Err(_) => self.publish_changed().map(|()| self.connection.receiver.recv().ok())?,
            };
            match message {
                None => break,
                Some(Message::Notification(notification))
                    if notification.method == Exit::METHOD =>
                {
                    break;
                }
                Some(Message::Notification(notification)) => {
                    // A notification has no answer that could carry the error.
                    let method = notification.method.clone();
                    if let Err(error) = self.notice(notification) {
                        console::remark(&format!("error: {method}: {error}"));
                    }
                }
                Some(Message::Request(request)) => {
                    self.publish_changed()?;
                    let response = self.respond(request);
                    self.connection.sender.send(response.into())?;
                }
                Some(Message::Response(_)) => {}
            }
        }
        Ok(self.is_shut_down)
    }

    fn notice(&mut self, Notification { method, params }: Notification) -> Served {
        match method.as_str() {
            DidOpenTextDocument::METHOD => {
                let opened = notified::<DidOpenTextDocument>(params)?.text_document;
                self.documents.insert(opened.uri.to_string(), Document::open(opened));
            }
            DidChangeTextDocument::METHOD => {
                let edit = notified::<DidChangeTextDocument>(params)?;
                let document = self.documents.get_mut(edit.text_document.uri.as_str());
                let document = document.ok_or("the file is not open")?;
                document.edit(edit.text_document.version, edit.content_changes);
            }
            DidCloseTextDocument::METHOD => {
                let uri: Uri = notified::<DidCloseTextDocument>(params)?.text_document.uri;
                self.documents.remove(uri.as_str());
                self.publish(PublishDiagnosticsParams::new(uri, Vec::new(), None))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn publish_changed(&mut self) -> Served {
        let checked = self.documents.values_mut().filter_map(Document::check_if_changed);
        Vec::from_iter(checked).into_iter().try_for_each(|diagnostics| self.publish(diagnostics))
    }

    fn publish(&self, diagnostics: PublishDiagnosticsParams) -> Served {
        let notification = Notification::new(PublishDiagnostics::METHOD.into(), diagnostics);
        Ok(self.connection.sender.send(notification.into())?)
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let refuse = |code: ErrorCode, why| Response::new_err(id.clone(), code as i32, why);
        let result = match method.as_str() {
            _ if self.is_shut_down => {
                return refuse(ErrorCode::InvalidRequest, "the server is shut down".into());
            }
            Shutdown::METHOD => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            HoverRequest::METHOD => answer::<HoverRequest>(params, |asked| {
                let at = asked.text_document_position_params;
                self.document(&at.text_document)?.hover(at.position, &self.markup)
            }),
            GotoDefinition::METHOD => answer::<GotoDefinition>(params, |asked| {
                let at = asked.text_document_position_params;
                self.document(&at.text_document)?.definition(at.position).map(Into::into)
            }),
            InlayHintRequest::METHOD => answer::<InlayHintRequest>(params, |asked| {
                self.document(&asked.text_document)?.inlay_hints(asked.range)
            }),
            Formatting::METHOD => {
                answer::<Formatting>(params, |asked| self.document(&asked.text_document)?.format())
            }
            _ => return refuse(ErrorCode::MethodNotFound, format!("itir does not serve {method}")),
        };
        match result {
            Ok(result) => Response::new_ok(id, result),
            Err(error) => refuse(ErrorCode::InvalidParams, error.to_string()),
        }
    }

    fn document(&self, id: &TextDocumentIdentifier) -> Option<&Document> {
        self.documents.get(id.uri.as_str())
    }
}

fn notified<N: lsp_types::notification::Notification>(params: Value) -> Served<N::Params> {
    Ok(from_value(params)?)
}

fn answer<R: lsp_types::request::Request>(
    params: Value,
    work: impl FnOnce(R::Params) -> R::Result,
) -> Served<Value> {
    Ok(to_value(work(from_value(params)?))?)
}
