//! A table for a terminal, Markdown or LaTeX: a column of names, then columns of figures.

pub struct Table {
    title: String,
    /// The first is the header.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: String, header: impl Iterator<Item = String>) -> Self {
        Self { title, rows: vec![header.collect()] }
    }

    pub fn add(&mut self, cells: impl Iterator<Item = String>) {
        self.rows.push(cells.map(|cell| cell.replace(char::is_control, " ")).collect());
    }

    pub fn with_subtitle(self, subtitle: &str) -> Self {
        Self { title: format!("{}. {subtitle}", self.title), ..self }
    }

    pub fn as_text(&self) -> String {
        let width =
            |column| self.rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
        let widths: Vec<usize> = (0..).map_while(width).collect();
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
            if column == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") }
        };
        let lines = self.rows.iter().map(|row| row.iter().zip(&widths).enumerate().map(pad).collect::<String>() + "\n");
        format!("{}\n{}", self.title, lines.collect::<String>())
    }

    pub fn as_markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("| {} |\n", row.iter().map(|cell| escape_markdown(cell)).collect::<Vec<_>>().join(" | "))
        };
        let mut lines = self.rows.iter().map(line);
        let header = lines.next().unwrap_or_default();
        let rule = "--:|".repeat(self.rows.first().map_or(0, |header| header.len().saturating_sub(1)));
        format!("{}\n\n{header}|---|{rule}\n{}", escape_markdown(&self.title), lines.collect::<String>())
    }

    /// A float, which the package graphicx shrinks if it is wider than the line.
    pub fn as_latex(&self) -> String {
        // The braces keep a leading `[` or `*` from the `\\` before it.
        let line = |row: &Vec<String>| {
            format!("{{}}{} \\\\\n", row.iter().map(|cell| escape_latex(cell)).collect::<Vec<_>>().join(" & "))
        };
        let mut lines = self.rows.iter().map(line);
        let header = lines.next().unwrap_or_default();
        let columns = "r".repeat(self.rows.first().map_or(0, |header| header.len().saturating_sub(1)));
        format!(
            r"\begin{{table}}
\centering\scriptsize
\caption{{{}}}\smallskip
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{l{columns}}}
\hline
{header}\hline
{}\hline
\end{{tabular}}}}
\end{{table}}
",
            escape_latex(&self.title),
            lines.collect::<String>()
        )
    }
}

fn escape_latex(text: &str) -> String {
    let escape = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        '×' => "$\\times$".to_owned(),
        '≈' => "$\\approx$".to_owned(),
        'µ' => "$\\mu$".to_owned(),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    // Two hyphens would be set as a dash. One pass leaves a pair in three.
    text.trim().chars().map(escape).collect::<String>().replace("--", "-{}-").replace("--", "-{}-")
}

pub fn escape_markdown(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>|&~$".contains(c).then_some('\\').into_iter().chain([c]);
    text.replace(char::is_control, " ").trim().chars().flat_map(escape).collect()
}
