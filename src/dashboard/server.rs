//! The HTTP server.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    sync::{Arc, Once},
    time::Duration,
};

use axum::{
    Extension, Json, Router,
    extract::{DefaultBodyLimit, Path, Request, State, rejection::JsonRejection},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response, Sse, sse},
    routing::{get, post},
    serve::ListenerExt,
};
use tokio::sync::watch;
use tokio_stream::{StreamExt, wrappers::WatchStream};

use super::{
    access::{AccessLevel, Tokens},
    actions::{Action, perform_action},
    changes::{Revisions, watch_project},
    diff::DiffCache,
    page::render_page,
    resources::read_resource,
    responses::to_json_string,
};
use crate::{
    project::Project,
    util::{Error, ErrorCode, Hint, IoContext, KittyCommand, Result, catch_panic},
};

const MAX_REQUEST_BYTES: usize = 256 << 10;
/// A suspended process keeps its connections open, so only a missing heartbeat shows the page that it is suspended.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(3);
const FIRST_PAGE_RESOURCES: [&str; 2] = ["overview", "inbox"];
const RESPONSE_HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    // The URL has the token. Under `no-referrer`, a browser may send `Origin: null` with a write.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// A dashboard server that listens on loopback.
pub struct DashboardServer {
    listener: TcpListener,
    state: Arc<ServerState>,
    /// The port that it listens on.
    pub port: u16,
}

struct ServerState {
    project_directory: PathBuf,
    tokens: Tokens,
    page_html: String,
    revisions: watch::Sender<Revisions>,
    diff_cache: DiffCache,
    cache_warming: Once,
}

impl DashboardServer {
    /// Listens on `port`, or with 0 on any free port.
    ///
    /// It changes the process's working directory to the main worktree, because any other one may be removed.
    pub fn bind(project: &Project, port: u16) -> Result<Self> {
        let listen = || -> io::Result<_> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?.port(), listener))
        };
        let (port, listener) = listen().map_err(|cause| {
            let hint = Hint::new("Let it choose a free port", KittyCommand::new("dashboard"));
            Error::new(ErrorCode::Io, format!("cannot listen on port {port}: {cause}"), hint)
        })?;
        let project_directory = project.main_worktree_root();
        std::env::set_current_dir(&project_directory).with_path_context("enter", &project_directory)?;
        let state = ServerState {
            project_directory,
            tokens: Tokens::generate()?,
            page_html: render_page("")?,
            revisions: watch_project(project),
            diff_cache: DiffCache::default(),
            cache_warming: Once::new(),
        };
        Ok(Self { listener, state: Arc::new(state), port })
    }

    /// Returns the page's URL, with the token of `level`.
    pub fn format_url(&self, level: AccessLevel) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.state.tokens.get_token(level))
    }

    /// Serves requests until the process ends.
    pub fn serve_requests(self) -> Result<()> {
        let state = self.state.clone();
        std::thread::spawn(move || warm_caches(&state));
        let router = Router::new()
            .route("/", get(send_page))
            .route("/events", get(send_events))
            .route("/actions", post(handle_action))
            .route("/{*resource}", get(send_resource))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(middleware::from_fn_with_state(self.state.clone(), guard_request))
            .with_state(self.state);
        let serve = async {
            // Without `TCP_NODELAY`, an event can wait 40 ms for the acknowledgment of the previous one.
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.and_then(|runtime| runtime.block_on(serve)).with_path_context("serve", "the dashboard".as_ref())
    }
}

/// Computes the first page while the user opens its URL. Without caches, hundreds of missions take a second or more.
///
/// A second caller waits for the first, instead of repeating its work.
fn warm_caches(state: &ServerState) {
    state.cache_warming.call_once(|| {
        for resource in FIRST_PAGE_RESOURCES {
            // The page's own request reports an error.
            let _ = catch_panic(|| {
                read_resource(&Project::open(&state.project_directory)?, resource, AccessLevel::Read, &state.diff_cache)
            });
        }
    });
}

async fn guard_request(State(state): State<Arc<ServerState>>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let mut response = match state.tokens.authorize_request(&parts) {
        Ok(level) => {
            parts.extensions.insert(level);
            next.run(Request::from_parts(parts, body)).await
        }
        Err(error) if parts.uri.path() == "/" => (StatusCode::FORBIDDEN, error.hint().to_string()).into_response(),
        Err(error) => build_error_response(StatusCode::FORBIDDEN, &error),
    };
    for (name, value) in RESPONSE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn send_page(State(state): State<Arc<ServerState>>) -> Html<String> {
    Html(state.page_html.clone())
}

async fn send_events(State(state): State<Arc<ServerState>>) -> impl IntoResponse {
    let events = WatchStream::new(state.revisions.subscribe())
        .map(|revisions| Ok::<_, Infallible>(sse::Event::default().data(to_json_string(revisions))));
    let heartbeat = sse::Event::default().event("heartbeat").data("{}");
    Sse::new(events).keep_alive(sse::KeepAlive::new().interval(HEARTBEAT_INTERVAL).event(heartbeat))
}

async fn send_resource(
    State(state): State<Arc<ServerState>>,
    Extension(level): Extension<AccessLevel>,
    Path(resource): Path<String>,
) -> Response {
    respond_from_project(state, StatusCode::NOT_FOUND, move |state, project| {
        if FIRST_PAGE_RESOURCES.contains(&resource.as_str()) {
            warm_caches(state);
        }
        read_resource(project, &resource, level, &state.diff_cache)
    })
    .await
}

async fn handle_action(State(state): State<Arc<ServerState>>, body: Result<Json<Action>, JsonRejection>) -> Response {
    match body {
        Ok(Json(action)) => {
            respond_from_project(state, StatusCode::CONFLICT, move |_, project| perform_action(project, action)).await
        }
        Err(rejection) => {
            let hint = format!("Send one JSON object of at most {} KiB.", MAX_REQUEST_BYTES >> 10);
            let error = Error::new(ErrorCode::Usage, rejection.body_text(), hint.as_str());
            build_error_response(rejection.status(), &error)
        }
    }
}

/// Responds with the JSON that `build_json` returns on a thread of its own, so that a slow diff blocks nothing.
async fn respond_from_project(
    state: Arc<ServerState>,
    error_status: StatusCode,
    build_json: impl FnOnce(&ServerState, &Project) -> Result<String> + Send + 'static,
) -> Response {
    // The project is opened for each request, so that no ref or setting is outdated.
    let build_response = move || match catch_panic(|| build_json(&state, &Project::open(&state.project_directory)?)) {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(error) => build_error_response(error_status, &error),
    };
    tokio::task::spawn_blocking(build_response)
        .await
        .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn build_error_response(status: StatusCode, error: &Error) -> Response {
    (status, Json(error.to_json())).into_response()
}
