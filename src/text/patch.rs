//! A change to one file, as git would print it.

/// `None` stands for a file that is not there. `context` is the number of unchanged lines around each change.
pub fn patch(path: &str, before: Option<&str>, after: Option<&str>, context: usize) -> String {
    let name = |side: &str| {
        let name = format!("{side}/{path}");
        let is_odd = |letter: char| letter.is_ascii_control() || "\"\\".contains(letter);
        let spelled =
            |letter: char| if is_odd(letter) { format!("\\{:03o}", u32::from(letter)) } else { letter.into() };
        if name.contains(is_odd) { format!("\"{}\"", name.chars().map(spelled).collect::<String>()) } else { name }
    };
    let side = |side, text: Option<&str>| text.map_or("/dev/null".to_owned(), |_| name(side));
    let mode = match (before, after) {
        (None, _) => "new file mode 100644\n",
        (_, None) => "deleted file mode 100644\n",
        _ => "",
    };
    let diff = similar::TextDiff::from_lines(before.unwrap_or_default(), after.unwrap_or_default());
    let hunks = diff.unified_diff().context_radius(context).header(&side("a", before), &side("b", after)).to_string();
    if before == after { String::new() } else { format!("diff --git {} {}\n{mode}{hunks}", name("a"), name("b")) }
}
