fn main() -> std::process::ExitCode {
    polyopt::command_line()
}
