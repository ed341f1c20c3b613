//! An open file, and the answers about it.

use std::rc::Rc;

use itir::Span;
use itir_driver::{Language, Session, SourceFile, Verdict};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Hover, HoverContents, InlayHint,
    InlayHintKind, Location, MarkupContent, MarkupKind, NumberOrString, Position,
    PublishDiagnosticsParams, Range, TextDocumentContentChangeEvent, TextDocumentItem, TextEdit,
    Uri,
};

use super::common::{Common, Version};
use super::text::Text;

/// The most characters of a type in an inlay hint. Its tooltip has all.
const HINTED: usize = 40;
/// The most diagnostics of a file.
const MOST_SHOWN: usize = 1000;

pub(super) struct Document {
    uri: Uri,
    /// The name under which it is checked, whose extension gives the language.
    name: String,
    version: i32,
    text: Rc<Text>,
    is_changed: bool,
    session: Session,
    understood: Option<Understood>,
    /// The newest version, if it has no types. It may still know where its names are defined.
    untyped: Option<Understood>,
}

/// A checked version. While the text is half typed, the last one that had types answers for the
/// unchanged rest.
struct Understood {
    text: Rc<Text>,
    verdict: Verdict,
    /// What it has in common with the newest version.
    common: Common,
}

impl Document {
    pub(super) fn open(opened: TextDocumentItem) -> Document {
        let TextDocumentItem { uri, language_id, version, text } = opened;
        let last = uri.path().segments().next_back();
        let name = last.map(|it| it.decode().into_string_lossy().into_owned()).unwrap_or_default();
        // A file that is not saved yet has no extension.
        let is_unnamed = language_id == "python" && !name.to_lowercase().ends_with(".py");
        let name = if is_unnamed { name + ".py" } else { name };
        let (text, session) = (Text::new(text).into(), Session::default());
        Document {
            uri,
            name,
            version,
            text,
            is_changed: true,
            session,
            understood: None,
            untyped: None,
        }
    }

    pub(super) fn edit(&mut self, version: i32, changes: Vec<TextDocumentContentChangeEvent>) {
        for TextDocumentContentChangeEvent { range, mut text, .. } in changes {
            if let Some(Range { start, end }) = range {
                let [start, end] = [start, end].map(|at| self.text.offset(at));
                let old = self.text.as_str();
                text = [&old[..start.min(end)], &text, &old[start.max(end)..]].concat();
            }
            self.text = Text::new(text).into();
        }
        (self.version, self.is_changed) = (version, true);
    }

    pub(super) fn check_if_changed(&mut self) -> Option<PublishDiagnosticsParams> {
        std::mem::take(&mut self.is_changed).then(|| {
            let diagnostics = self.check();
            PublishDiagnosticsParams::new(self.uri.clone(), diagnostics, Some(self.version))
        })
    }

    fn check(&mut self) -> Vec<Diagnostic> {
        let file = self.file();
        self.untyped = None;
        // An editor sends every Python file. The spans in JSON point into other files.
        if !file.seems_program() || file.language() == Language::Json {
            self.understood = None;
            return Vec::new();
        }
        let verdict = self.session.check_file(&file);
        let found = verdict.findings.diagnostics.iter().take(MOST_SHOWN);
        let diagnostics = found.map(|found| self.diagnostic(found, &verdict)).collect();
        let relate = |text: Rc<Text>, verdict| Understood {
            common: Common::of(text.as_str(), self.text.as_str()),
            text,
            verdict,
        };
        let newest = relate(self.text.clone(), verdict);
        if newest.verdict.has_types() {
            self.understood = Some(newest);
        } else {
            self.understood = self.understood.take().map(|old| relate(old.text, old.verdict));
            self.untyped = Some(newest);
        }
        diagnostics
    }

    fn file(&self) -> SourceFile {
        SourceFile::new(&self.name, self.text.as_str())
    }

    fn diagnostic(&self, found: &itir::Diagnostic, verdict: &Verdict) -> Diagnostic {
        let range = |span| self.text.range(self.text.offsets(span));
        let remark = found.labels.first().map(|label| label.message.clone());
        let remark = remark.filter(|remark| !found.message.contains(remark));
        let help = found.help.as_ref().map(|help| format!("help: {help}"));
        let lines = [Some(found.message.clone()), remark, help];
        let related = found.labels.iter().skip(1).map(|label| DiagnosticRelatedInformation {
            location: Location::new(self.uri.clone(), range(label.span)),
            message: label.message.clone(),
        });
        let severity = match found.is_error() {
            // Nothing need be wrong with such a file.
            _ if verdict.is_module_of_gt4py() => DiagnosticSeverity::HINT,
            true => DiagnosticSeverity::ERROR,
            false => DiagnosticSeverity::WARNING,
        };
        Diagnostic {
            range: found.span().map(range).unwrap_or_default(),
            severity: Some(severity),
            code: Some(NumberOrString::String(found.code.into())),
            source: Some("itir".into()),
            message: Vec::from_iter(lines.into_iter().flatten()).join("\n"),
            related_information: Some(related.collect()),
            ..Diagnostic::default()
        }
    }

    pub(super) fn hover(&self, position: Position, kind: &MarkupKind) -> Option<Hover> {
        let (range, ty) = self.ask(self.understood.as_ref()?, position, Verdict::type_at)?;
        let value = match kind {
            // No line of it can end an indented block, as one could end a fence.
            MarkupKind::Markdown => ty.lines().map(|line| format!("    {line}\n")).collect(),
            MarkupKind::PlainText => ty,
        };
        let contents = HoverContents::Markup(MarkupContent { kind: kind.clone(), value });
        Some(Hover { contents, range: Some(range) })
    }

    pub(super) fn definition(&self, position: Position) -> Option<Location> {
        let (range, ()) = self.untyped.iter().chain(&self.understood).find_map(|version| {
            self.ask(version, position, |verdict, at| Some((verdict.definition_at(at)?, ())))
        })?;
        Some(Location::new(self.uri.clone(), range))
    }

    /// Asks about the character at a position, and failing that about the one before, since a
    /// cursor often stands at the end of a name.
    fn ask<T>(
        &self,
        understood: &Understood,
        position: Position,
        question: impl Fn(&Verdict, (u32, u32)) -> Option<(Span, T)>,
    ) -> Option<(Range, T)> {
        let text = self.text.as_str();
        let here = self.text.offset(position);
        let before = text[..here].char_indices().next_back().filter(|(_, it)| it.is_alphanumeric());
        [Some(here), before.map(|(offset, _)| offset)].into_iter().flatten().find_map(|offset| {
            let old = understood.common.carry(Version::New, offset..offset + 1)?.start;
            let (span, answer) = question(&understood.verdict, understood.text.place(old))?;
            Some((self.text.range(understood.carry(span)?), answer))
        })
    }

    pub(super) fn inlay_hints(&self, range: Range) -> Option<Vec<InlayHint>> {
        let understood = self.understood.as_ref()?;
        let [start, end] = [range.start, range.end].map(|at| self.text.offset(at));
        let old = understood.common.cover(start..end);
        let [first, last] = [old.start, old.end].map(|offset| understood.text.place(offset).0);
        let types = understood.verdict.inferred_types(first..=last);
        let hints = types.into_iter().filter_map(|(span, ty)| {
            let at = Some(understood.carry(span)?.end).filter(|at| (start..=end).contains(at))?;
            let cut = ty.char_indices().nth(HINTED).map(|(cut, _)| format!("{}…", &ty[..cut]));
            Some(InlayHint {
                position: self.text.position(at),
                label: format!(": {}", cut.as_ref().unwrap_or(&ty)).into(),
                kind: Some(InlayHintKind::TYPE),
                tooltip: cut.map(|_| ty.into()),
                text_edits: None,
                padding_left: None,
                padding_right: None,
                data: None,
            })
        });
        Some(hints.collect())
    }

    /// `None` after a syntax error, and for Python, which has formatters of its own.
    pub(super) fn format(&self) -> Option<Vec<TextEdit>> {
        let file = Some(self.file()).filter(|file| file.language() == Language::Text)?;
        let (old, mut new) = (file.text(), itir::text::format(file.name(), file.text()).ok()?);
        // The editor owns the ends of lines and the byte order mark.
        if old.contains("\r\n") {
            new = new.replace('\n', "\r\n");
        }
        let skipped = old.len() - old.trim_start_matches('\u{feff}').len();
        let edit = || TextEdit::new(self.text.range(skipped..old.len()), new.clone());
        Some(Vec::from_iter((old[skipped..] != new).then(edit)))
    }
}

impl Understood {
    /// The offsets of one of its spans in the newest version, unless an edit has touched it.
    fn carry(&self, span: Span) -> Option<std::ops::Range<usize>> {
        self.common.carry(Version::Old, self.text.offsets(span))
    }
}
