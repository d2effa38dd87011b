//! The tool list and the transport. The doc comments of the tools reach the agent.

use std::{fmt, path::PathBuf};

use rmcp::{
    RoleServer, ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{CallToolResult, Implementation, ServerCapabilities, ServerConfig},
    service::RequestContext,
    tool, tool_handler, tool_router,
};

use super::{
    arguments::ToolCall,
    hints::format_as_tool_call,
    tools::{
        CheckCall, CommentCall, ImplementCall, MergeCall, NextCall, PlanCall, QuestionCall, QuickCall, ReviewCall,
        SpecifyCall, StatusCall, SubmitCall, UpdateCall, VerdictCall,
    },
};
use crate::{
    project::Project,
    util::{
        Error, ErrorCode, Hint, Result, VERSION, cancellation::with_cancellation_check, catch_panic,
        with_command_formatter,
    },
};

const INSTRUCTIONS: &str = "git kitty lets several agents work on this repository at once. A feature goes through \
    specify, plan, then for each work package implement, submit, review and verdict, then merge. Call next whenever \
    you are unsure. Give your name as `agent`, and pass on the `context` token that implement and review return. \
    In a hint, `tool NAME {…}` is a call of that tool. Briefs name `git kitty` commands: use the tool of that name, \
    or the one whose description names it.";

#[derive(Clone)]
struct McpServer {
    cwd: PathBuf,
}

impl McpServer {
    async fn run_call(&self, call: impl ToolCall) -> CallToolResult {
        self.run_cancelable_call(call, || false).await
    }

    /// The project is opened for each call, so no call sees outdated settings, and a slow one blocks no other.
    async fn run_cancelable_call(
        &self,
        call: impl ToolCall,
        is_canceled: impl Fn() -> bool + Send + 'static,
    ) -> CallToolResult {
        let cwd = self.cwd.clone();
        let run = move || match catch_panic(|| call.run(&Project::open(&cwd)?)) {
            Ok(result) => CallToolResult::structured(result),
            Err(error) => CallToolResult::structured_error(error.to_json()),
        };
        let run = || with_cancellation_check(is_canceled, run);
        let task = tokio::task::spawn_blocking(|| with_command_formatter(format_as_tool_call, run));
        task.await.unwrap_or_else(|cause| CallToolResult::structured_error(build_server_error(cause).to_json()))
    }
}

#[tool_router]
impl McpServer {
    /// Your next step, and why. Works from an empty project to a merged mission.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn next(&self, Parameters(call): Parameters<NextCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// The board: each work package's lane and holder, progress, and problems.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn status(&self, Parameters(call): Parameters<StatusCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Start a mission for a new feature. Returns the spec file to write and a brief on how.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn specify(&self, Parameters(call): Parameters<SpecifyCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Run the next planning step, in order: `plan` and `tasks` each return a brief for files that you then
    /// write; `finalize` checks the work packages and commits the plan.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn plan(&self, Parameters(call): Parameters<PlanCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// For a small change: create a one-package mission and claim it. Returns what implement does.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn quick(&self, Parameters(call): Parameters<QuickCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Claim a work package, or resume your own. Returns its worktree, a brief and your context token.
    /// Edit only the files that it owns, in that worktree.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn implement(&self, Parameters(call): Parameters<ImplementCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// While working on a package: `commit` its worktree, `own` more paths, mark a `subtask` done, add a
    /// `note`, or `refresh` it onto its latest dependencies.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn update(&self, Parameters(call): Parameters<UpdateCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Run the project's tests on a package's committed files. A failure returns the end of the output.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn check(
        &self,
        Parameters(call): Parameters<CheckCall>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.run_cancelable_call(call, move || context.ct.is_cancelled()).await
    }

    /// Submit your package's committed work for review. Commit first, with git or with update.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn submit(&self, Parameters(call): Parameters<SubmitCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Start the review of a submitted package. Returns a brief, its `diff`, and the context token for your verdict.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn review(&self, Parameters(call): Parameters<ReviewCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Review comments: `add` one on a line that must change, `list` them, or `resolve` one that you have addressed.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn comment(&self, Parameters(call): Parameters<CommentCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Ask a person what only they can decide. It blocks your package; call next to wait for the answer. Use
    /// `answer` only to forward the user's reply.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn question(&self, Parameters(call): Parameters<QuestionCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// End your review: `approve` the commit that you were shown, or `reject` it with feedback.
    /// `withdraw` undoes an approval.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn verdict(&self, Parameters(call): Parameters<VerdictCall>) -> CallToolResult {
        self.run_call(call).await
    }

    /// Land the approved packages on the mission's target branch. A dry run reports what `accept` does: whether
    /// the mission can land. On a conflict it pauses and names the files and the workspace to resolve them in.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, open_world_hint = false))]
    async fn merge(
        &self,
        Parameters(call): Parameters<MergeCall>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.run_cancelable_call(call, move || context.ct.is_cancelled()).await
    }
}

#[tool_handler]
impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("git-kitty", VERSION))
            .with_instructions(INSTRUCTIONS)
    }
}

fn build_server_error(cause: impl fmt::Display) -> Error {
    let hint = Hint::new("Have an MCP client start it, as in", "codex mcp add git-kitty -- git kitty mcp");
    Error::new(ErrorCode::Io, format!("the MCP server stopped: {cause}"), hint)
}

/// Serves the project of `cwd` on standard input and output, until the client closes them.
pub fn serve_stdio(cwd: PathBuf) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(build_server_error)?;
    runtime.block_on(async {
        let service = McpServer { cwd }.serve(rmcp::transport::stdio()).await.map_err(build_server_error)?;
        service.waiting().await.map(drop).map_err(build_server_error)
    })
}
