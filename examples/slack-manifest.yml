# Make an app from this manifest, with your server's address in place of shearpin.example.com.
display_information:
  name: Shearpin
  description: Says what a schema change breaks, and asks for approval of the fix.
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: shearpin
    always_online: true
  slash_commands:
    - command: /shearpin
      url: https://shearpin.example.com/slack/events
      description: Say what a migration's SQL breaks
      usage_hint: ALTER TABLE customers DROP COLUMN email
      should_escape: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      - commands
      - im:history
      # For follow-ups with no mention. Without these two, and their events, mention the bot each time.
      - channels:history
      - groups:history
settings:
  event_subscriptions:
    request_url: https://shearpin.example.com/slack/events
    bot_events:
      - app_mention
      - message.im
      - message.channels
      - message.groups
  interactivity:
    is_enabled: true
    request_url: https://shearpin.example.com/slack/events
  socket_mode_enabled: false
  token_rotation_enabled: false
