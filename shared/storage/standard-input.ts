/** The name of the temporary file in which the command line saves its standard input. */
export const SAVED_INPUT = "standard-input";
