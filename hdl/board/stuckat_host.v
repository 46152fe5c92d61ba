// All that a board needs around the network: a UART, the host link, and a reset from the registers' power-on values.
`default_nettype none

module stuckat_host #(
    parameter integer CLOCKS_PER_BIT = 104,  // clock frequency / baud rate
    parameter integer INPUTS         = 4,    // the rest are as in stuckat_link
    parameter integer IN_BITS        = 16,
    parameter integer BEAT_BITS      = 60,
    parameter [103:0] IDENTITY       = 0,
    parameter [31:0]  TAG            = 1
) (
    input  wire                 clk,
    input  wire                 rx,
    output wire                 tx,
    output wire                 net_rst,
    output wire                 cfg_valid,
    output wire [207:0]         cfg_command,
    output wire [IN_BITS-1:0]   in_data,
    output wire                 in_valid,
    input  wire [BEAT_BITS-1:0] beat,
    input  wire                 beat_valid,
    output wire                 beat_ready
);
    // Long enough for an iCE40's block RAM to become readable after configuration.
    reg [8:0] age;
    initial age = 9'd0;
    wire rst = !age[8];
    always @(posedge clk) if (rst) age <= age + 9'd1;

    wire rx_valid, tx_valid, tx_ready;
    wire [7:0] rx_data, tx_data;

    stuckat_uart_rx #(.CLOCKS_PER_BIT(CLOCKS_PER_BIT)) receiver (
        .clk(clk), .rst(rst), .rx(rx), .valid(rx_valid), .data(rx_data)
    );

    stuckat_uart_tx #(.CLOCKS_PER_BIT(CLOCKS_PER_BIT)) transmitter (
        .clk(clk), .rst(rst), .valid(tx_valid), .ready(tx_ready), .data(tx_data), .tx(tx)
    );

    stuckat_link #(
        .INPUTS(INPUTS), .IN_BITS(IN_BITS), .BEAT_BITS(BEAT_BITS),
        .IDENTITY(IDENTITY), .TAG(TAG)
    ) link (
        .clk(clk), .rst(rst), .rx_valid(rx_valid), .rx_data(rx_data),
        .tx_valid(tx_valid), .tx_ready(tx_ready), .tx_data(tx_data),
        .net_rst(net_rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command),
        .in_data(in_data), .in_valid(in_valid),
        .beat(beat), .beat_valid(beat_valid), .beat_ready(beat_ready)
    );
endmodule

`default_nettype wire
