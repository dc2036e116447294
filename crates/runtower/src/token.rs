//! `runtower token`.

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use runtower_model::{
    Project, Timestamp,
    api::{CreatedToken, NewToken, Role, Token, TokenExpiry, TokenPage},
};
use serde::Deserialize;
use ureq::http::Method;

use crate::{
    client::{Client, Connection},
    terminal::{self, Colour, line},
};

const PATH: &str = "/api/v1/tokens";

#[derive(Subcommand)]
pub enum Command {
    /// Make a token, and print its secret this once
    Create(CreateOptions),
    /// List the tokens and sign-ins that still work
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        connection: Connection,
    },
    /// Have a token end sooner
    Expire {
        #[command(flatten)]
        target: Target,
        /// From now, such as 10m or 7d
        #[arg(long = "in", value_name = "TIME", value_parser = from_now)]
        at: Timestamp,
    },
    /// End a token now, with its open streams
    Revoke(Target),
}

#[derive(Args)]
pub struct CreateOptions {
    /// Its decisions are recorded under this name
    name: String,
    /// ingest, viewer, operator or admin
    #[arg(long, value_parser = role)]
    role: Role,
    /// A project that it is limited to; repeat it, or use commas [default: every project]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    project: Vec<Project>,
    /// For a viewer: names, times and figures, but no prompts, arguments or results
    #[arg(long)]
    no_payloads: bool,
    /// Such as 12h or 90d [default: never]
    #[arg(long, value_name = "TIME", value_parser = from_now)]
    expires_in: Option<Timestamp>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Target {
    /// The token's id, or its name if no other has it
    token: String,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Create(options) => create(options),
        Command::List { json, connection } => {
            let items = all(&connection.operator()?)?;
            if json {
                terminal::print_json(&TokenPage { items, next_cursor: None })
            } else {
                terminal::print(&table(&items))
            }
        }
        Command::Expire { target, at } => {
            let (client, Token { id, name, .. }) = target.find("Expire")?;
            client.send::<Token>(Method::PUT, &format!("{PATH}/{id}/expiry"), &TokenExpiry { expires_at: at })?;
            terminal::print(&format!("{} expires at {}.", line(&name), time(at)))
        }
        Command::Revoke(target) => {
            let (client, Token { id, name, .. }) = target.find("Revoke")?;
            client.act(Method::DELETE, &format!("{PATH}/{id}"))?;
            terminal::print(&format!("Revoked {}.", line(&name)))
        }
    }
}

fn create(options: CreateOptions) -> Result<()> {
    let asked = NewToken {
        name: options.name,
        role: options.role,
        payloads: options.no_payloads.then_some(false),
        projects: Some(options.project).filter(|projects| !projects.is_empty()),
        expires_at: options.expires_in,
    };
    let created: CreatedToken = options.connection.operator()?.send(Method::POST, PATH, &asked)?;
    if options.json {
        return terminal::print_json(&created);
    }
    // The secret is alone on standard output, for `$(…)`.
    terminal::warn(&format!("created the token {}. Its secret is not shown again:", created.token.id));
    terminal::print(&line(&created.secret))
}

impl Target {
    fn find(&self, verb: &str) -> Result<(Client, Token)> {
        let client = self.connection.operator()?;
        let mut found = all(&client)?;
        found.retain(|token| token.id == self.token || token.name == self.token);
        if found.len() > 1 {
            bail!("several tokens have that name; give one's id\n{}", table(&found));
        }
        let token = found.pop().context("no token has that id or name; see `runtower token list`")?;
        if client.must_confirm {
            terminal::confirm(&format!("{verb} {}? It cannot be undone.", line(&token.name)))?;
        }
        Ok((client, token))
    }
}

fn all(client: &Client) -> Result<Vec<Token>> {
    let (mut tokens, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page: TokenPage = client.get(PATH, &[("cursor", &after)])?;
        tokens.extend(page.items);
        cursor = page.next_cursor;
    }
    Ok(tokens)
}

fn table(tokens: &[Token]) -> String {
    if tokens.is_empty() {
        return "There are no tokens. Make one with `runtower token create`.".into();
    }
    let headings = ["ID", "NAME", "ROLE", "PROJECTS", "EXPIRES", "CREATED BY"].map(String::from);
    let rows: Vec<_> = [headings].into_iter().chain(tokens.iter().map(cells)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; 6] = std::array::from_fn(width);
    let lines = rows.iter().enumerate().map(|(number, row)| {
        let text: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        if number == 0 { Colour::Dim } else { Colour::Plain }.paint(text.trim_end())
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn cells(Token { id, name, grant, expires_at, created_by, .. }: &Token) -> [String; 6] {
    let role = if grant.role == Role::Viewer && !grant.payloads { "viewer, no payloads" } else { grant.role.name() };
    let projects = grant.projects.as_ref().map(|all| all.iter().map(Project::as_str).collect::<Vec<_>>().join(","));
    let expiry = expires_at.map_or("never".into(), time);
    [line(id), line(name), role.into(), projects.unwrap_or("(all)".into()), expiry, line(created_by)]
}

fn time(at: Timestamp) -> String {
    terminal::local_time(at, "%Y-%m-%d %H:%M")
}

fn role(name: &str) -> Result<Role, serde::de::value::Error> {
    Role::deserialize(serde::de::value::StrDeserializer::new(name))
}

fn from_now(text: &str) -> Result<Timestamp, jiff::Error> {
    let length = text.parse::<jiff::Span>()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?;
    Ok(jiff::Timestamp::now().checked_add(length)?.into())
}
