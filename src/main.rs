fn main() -> std::process::ExitCode {
    mcpvolley::cli::main()
}
